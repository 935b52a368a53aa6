//! Which tier a host gets, and moving from one to the other.

use std::process::Command;

use serde_json::json;

use super::{
    assert_confined,
    configuration::{LANDLOCK, LANDLOCK_AS_ROOT, NAMESPACES, NAMESPACES_AS_ROOT},
    host::Host,
    probe::{Probe, source_of},
};
use crate::harness::{Finished, Home, Process, Server};

on_every_host!(doctor_names_the_tier);

#[track_caller]
fn assert_reports(doctor: &Finished, code: i32, lines: &[&str]) {
    assert!(doctor.code == Some(code) && lines.iter().all(|line| doctor.stdout.contains(line)), "{doctor:#?}");
}

/// A plain user's `coilpen`, which chooses its own tier.
fn unrestricted(home: &Home, args: &[&str]) -> Command {
    let mut command = LANDLOCK.command(home, &LANDLOCK.binary());
    command.args(args);
    command
}

/// The same, as in a container.
async fn without_namespaces(home: &Home, args: &[&str]) -> Command {
    let mut command = LANDLOCK.command(home, &LANDLOCK.shared().await.python);
    command.args(["-I", "-c", &source_of("without_namespaces")]).arg(LANDLOCK.binary()).args(args);
    command
}

async fn doctor_names_the_tier(host: &Host) {
    let (doctor, tier) =
        (Process::run(&mut host.configuration.coilpen(&host.home, "doctor")).await, host.configuration.tier);
    assert_reports(&doctor, 0, &[&format!("{tier}: works\n"), &format!("Code runs on the {tier} tier.")]);
}

/// This is the control of the tests that take a tier away.
#[tokio::test]
async fn left_to_choose_coilpen_runs_on_namespaces() {
    let home = Home::new();
    NAMESPACES.examine(&home).await;
    let server = Server::start(&mut unrestricted(&home, &["serve", "--minimum-isolation-tier", "namespaces"]));
    let execution = server.client(&home).await.execute(super::probe::which_interpreter()).await;
    assert_eq!(execution.isolation_tier, "namespaces");
    assert_reports(&Process::run(&mut unrestricted(&home, &["doctor"])).await, 0, &["runs on the namespaces tier"]);
}

#[tokio::test]
async fn where_namespaces_are_forbidden_coilpen_runs_on_landlock() {
    let home = Home::new();
    let doctor = Process::run(&mut without_namespaces(&home, &["doctor"]).await).await;
    assert_reports(&doctor, 0, &["namespaces: missing", "  fix: ", "Code runs on the landlock tier."]);

    let server = Server::start(&mut without_namespaces(&home, &["serve"]).await);
    let client = server.client(&home).await;
    assert_eq!(client.execute(super::probe::which_interpreter()).await.isolation_tier, "landlock");
    assert_confined(&server, &home).await;
}

#[tokio::test]
async fn a_minimum_tier_stops_coilpen_from_starting_on_landlock() {
    let (home, minimum) = (Home::new(), ["--minimum-isolation-tier", "namespaces"]);
    let doctor = Process::run(without_namespaces(&home, &["doctor"]).await.args(minimum)).await;
    assert_reports(&doctor, 1, &["namespaces: missing", "landlock: works (ruled out by the settings)"]);
    let mut serve = without_namespaces(&home, &["serve", "--listen", "127.0.0.1:0"]).await;
    Process::run(serve.args(minimum)).await.assert_complains(1, "  fix: ");
}

#[tokio::test]
async fn nothing_runs_on_landlock_abi_0() {
    let (home, cap) = (Home::new(), ["--max-landlock-abi", "0"]);
    let doctor = Process::run(without_namespaces(&home, &["doctor"]).await.args(cap)).await;
    assert_reports(&doctor, 1, &["landlock: missing", "max_landlock_abi is 0", "no unconfined mode"]);
    let mut serve = without_namespaces(&home, &["serve", "--listen", "127.0.0.1:0"]).await;
    Process::run(serve.args(cap)).await.assert_complains(1, "no unconfined mode");
}

/// Landlock is only a second lock there.
#[tokio::test]
async fn without_landlock_code_is_still_confined_on_namespaces() {
    let host = Host::start(&NAMESPACES, Home::new(), &["--max-landlock-abi", "0"]).await;
    assert_confined(&host.server, &host.home).await;
}

/// Root's sandboxes are a different user on each tier, and these files are open to their owner alone.
#[tokio::test]
#[ignore = "needs root"]
async fn a_workspace_made_on_namespaces_works_on_landlock_and_back_as_root() {
    let write = |text| Probe::new("files.write_privately").with("text", text);
    let mut host = Host::start(&NAMESPACES_AS_ROOT, Home::new(), &[]).await;
    let mut tenant = host.tenant().await;
    assert_eq!(tenant.result(&write("a")).await, json!(["a", "a"]));
    for (configuration, text, held) in [(&LANDLOCK_AS_ROOT, "b", "ab"), (&NAMESPACES_AS_ROOT, "c", "abc")] {
        host = host.restart(configuration, &[]).await;
        tenant = tenant.on(&host);
        assert_eq!(tenant.result(&write(text)).await, json!([held, held]));
    }
}
