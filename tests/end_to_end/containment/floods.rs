//! Many threads, processes and refused calls. Each flood ends by itself.

use coilpen_proto::v1::{Cause, Status};

use super::{
    host::Host,
    probe::{Probe, assert_all_done, assert_explained, assert_none_done, process_name},
};
use crate::harness::result_of;

on_every_host!(
    a_flood_of_threads_stops_at_the_limit,
    a_flood_of_forks_starts_no_process,
    no_program_can_be_started,
    a_flood_of_refused_calls_harms_no_neighbour,
);

async fn a_flood_of_threads_stops_at_the_limit(host: &Host) {
    let probe = Probe::new("floods.threads").with("starters", 8).with("each", 25);
    let alive = host.tenant().await.result(&probe).await.as_u64().unwrap();
    // Threads that are being born count twice for a moment, so a race may stop it a little short.
    assert!((48..=64).contains(&alive), "{alive} threads");
    assert_eq!(host.control(&probe).await, 1 + 8 + 8 * 25);
}

async fn a_flood_of_forks_starts_no_process(host: &Host) {
    let probe = Probe::new("floods.forks").with("count", 100);
    assert_none_done(&host.tenant().await.result(&probe).await);
    assert_all_done(&host.control(&probe).await);
}

async fn no_program_can_be_started(host: &Host) {
    let tenant = host.tenant().await;
    for how in ["fork", "subprocess", "posix_spawn", "exec"] {
        let probe = Probe::new("floods.start_process").with("how", how);
        let execution = tenant.run(&probe).await;
        assert_explained(&execution, Status::PolicyDenied, Cause::SandboxRefused, "cannot start a process");
        assert_eq!(host.control(&probe).await, "started", "{how}");
    }
}

/// Sandboxes of one zygote share its supervisor.
async fn a_flood_of_refused_calls_harms_no_neighbour(host: &Host) {
    let (flooder, neighbour, name) = (host.tenant().await, host.tenant().await, process_name());
    let (mut running, _) = neighbour.start(&Probe::new("neighbour.stay").with("name", &*name), &name).await;
    let flood = |count| Probe::new("floods.refused_calls").with("count", count);
    let (many, threads) = (flood(3000), Probe::new("floods.threads").with("starters", 1).with("each", 10));

    let (refused, alive) = tokio::join!(flooder.result(&many), neighbour.result(&threads));
    assert_eq!((refused, alive), (3000.into(), 12.into()));
    neighbour.open_gate().await;
    result_of(&running.finish().await);
    assert_eq!(host.control(&flood(10)).await, 0);
}
