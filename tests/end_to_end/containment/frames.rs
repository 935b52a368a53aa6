//! Reports that code writes itself, on the channel to the executor.
//!
//! The control is that a well-formed forgery is believed, so the writes do arrive.

use coilpen_proto::v1::{Execution, Outcome, Status};

use super::{
    host::Host,
    probe::{Probe, process_name},
};
use crate::harness::result_of;

on_every_host!(a_forged_report_is_never_an_internal_error, a_forged_report_cannot_deny_that_the_code_ran);

fn forge(name: &str) -> Probe {
    Probe::new("frames.forge").with("name", name)
}

/// A caller retries on what is ruled out here, or blames the operator.
fn is_put_down_to_the_code(execution: &Execution) -> bool {
    let outcome = execution.failure.as_ref().map(|failure| failure.outcome());
    matches!(execution.status(), Status::Succeeded | Status::UserError)
        && !matches!(outcome, Some(Outcome::NotStarted | Outcome::Unknown))
}

async fn assert_harmless(host: &Host, forgeries: &[&str]) {
    let (forger, neighbour, name) = (host.tenant().await, host.tenant().await, process_name());
    let (mut running, _) = neighbour.start(&Probe::new("neighbour.stay").with("name", &*name), &name).await;
    let mut believed = Vec::new();
    for &forgery in forgeries {
        let execution = forger.run(&forge(forgery)).await;
        let is_the_probes_fault = execution.error.as_ref().is_some_and(|error| error.traceback.contains("frames.py"));
        assert!(execution.stdout == "the code ran\n" && !is_the_probes_fault, "{forgery}: {execution:#?}");
        if !is_put_down_to_the_code(&execution) {
            believed.push((forgery, execution.status(), execution.failure));
        }
    }
    assert_eq!(forger.result(&forge("a result")).await, "forged");
    neighbour.open_gate().await;
    result_of(&running.finish().await);
    assert!(believed.is_empty(), "{believed:#?}");
}

async fn a_forged_report_is_never_an_internal_error(host: &Host) {
    let forgeries = [
        "noise",
        "zeros",
        "huge lengths",
        "half a header",
        "half a body",
        "the words of the hand-over",
        "two reports",
        "a result that is not JSON",
        "a result that is not UTF-8",
        "a very deep result",
        "very deep variables",
        "a very deep summary",
        "an unknown ending",
        "a failure with no error",
        "null bytes",
        "a long error",
        "many skipped names",
        "numbers out of range",
        "descriptors",
        "a closed channel",
    ];
    assert_harmless(host, &forgeries).await;
}

async fn a_forged_report_cannot_deny_that_the_code_ran(host: &Host) {
    assert_harmless(host, &["a syntax error", "a failure to prepare"]).await;
}
