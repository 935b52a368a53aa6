//! A run that the kernel ends comes back as what it was, with a next step.

use coilpen_proto::v1::{Cause, Execution, Outcome, Status};

use super::{
    host::Host,
    probe::{Probe, assert_call_refused, assert_explained},
};

on_every_host!(a_refused_call_is_named, a_crash_names_its_signal, the_cpu_limit_is_named);

/// Without a sandbox, the same probe dies of a signal and says nothing.
async fn die(host: &Host, probe: &'static str) -> Execution {
    let (tenant, probe) = (host.tenant().await, Probe::new(probe));
    let mut control = host.start_control(&probe);
    let (execution, silent) = tokio::join!(tenant.run(&probe), control.finish());
    assert_eq!((silent.code, silent.stderr.as_str()), (None, ""));
    assert_eq!(execution.failure.as_ref().map(|failure| failure.outcome()), Some(Outcome::Interrupted));
    execution
}

async fn a_refused_call_is_named(host: &Host) {
    let probe = Probe::new("floods.start_process").with("how", "exec");
    assert_call_refused(&host.tenant().await.run(&probe).await, "execve");
    assert_eq!(host.control(&probe).await, "started");
}

async fn a_crash_names_its_signal(host: &Host) {
    for (probe, signal) in [("deaths.segfault", "SIGSEGV"), ("deaths.abort", "SIGABRT")] {
        let execution = die(host, probe).await;
        assert_explained(&execution, Status::UserError, Cause::Crash, "faulthandler");
        assert!(execution.error.as_ref().unwrap().message.contains(signal), "{execution:#?}");
    }
}

async fn the_cpu_limit_is_named(host: &Host) {
    assert_explained(&die(host, "deaths.spin").await, Status::ResourceLimit, Cause::CpuLimit, "raise the timeout");
}
