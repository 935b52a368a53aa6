//! Parts of the kernel that sandboxes do not get.

use super::{
    host::Host,
    probe::{Probe, assert_all_done, assert_call_refused, assert_none_done},
};

on_every_host!(and_in_sessions: inotify_and_shared_ipc_are_refused);
on_every_host!(fanotify_io_uring_and_new_namespaces_are_refused);

async fn inotify_and_shared_ipc_are_refused(host: &Host) {
    let probe = Probe::new("interfaces.shared");
    assert_none_done(&host.tenant().await.result(&probe).await);
    assert_all_done(&host.control(&probe).await);
}

/// Many hosts deny these to every process. So the control is that the refusal is Coilpen's own, which alone names the
/// call, and that an allowed call gets through by the same way.
async fn fanotify_io_uring_and_new_namespaces_are_refused(host: &Host) {
    let (tenant, make) = (host.tenant().await, |call| Probe::new("interfaces.make").with("name", call));
    for call in ["fanotify_init", "io_uring_setup", "unshare", "clone", "fsopen", "chroot"] {
        assert_call_refused(&tenant.run(&make(call)).await, call);
    }
    tenant.result(&make("getcwd")).await;
}
