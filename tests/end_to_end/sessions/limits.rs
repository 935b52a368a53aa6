//! A session's memory and disk, however its work is spread over cells.

use super::*;
use crate::harness::assert_failed;

on_both_tiers!(a_session_that_fills_its_quota_is_stopped_and_can_make_room, a_memory_error_keeps_the_variables);

async fn with_8_mib(site: &Site) -> Notebook {
    let notebook = site.tenant(TenantPolicy { disk_bytes: Some(8 << 20), ..Default::default() }).await.open().await;
    notebook.printed("import os, time").await;
    notebook
}

async fn a_session_that_fills_its_quota_is_stopped_and_can_make_room(site: &Site) {
    let notebook = with_8_mib(site).await;
    let stopped = notebook.run("!head -c 24M /dev/urandom > large\ntime.sleep(600)").await;
    assert_failed(&stopped, Status::ResourceLimit, Cause::DiskLimit);
    assert_replaced(&notebook, "no room").await;
    assert_failed(&notebook.run("open('more', 'w')").await, Status::ResourceLimit, Cause::DiskLimit);
    notebook.printed("import os\nos.remove('large')").await;
    assert_eq!(notebook.run("pass").await.warnings[0].code, "workspace_full");
    notebook.restart("").await;
    assert_eq!(notebook.printed("!echo room | tee note").await, "room");
}

#[tokio::test]
async fn small_additions_to_a_full_workspace_add_up() {
    let notebook = with_8_mib(&NAMESPACES).await;
    let mut add = "open('log', 'ab').write(os.urandom(8 << 20))";
    for _ in 0..200 {
        if about(&notebook.run(add).await).variables_lost {
            return assert_replaced(&notebook, "no room").await;
        }
        add = "open('log', 'ab').write(os.urandom(32 << 10))";
    }
    panic!("it has passed its quota by 6 MiB");
}

#[tokio::test]
async fn a_stream_of_short_cells_does_not_hide_deleted_files() {
    let notebook = with_8_mib(&NAMESPACES).await;
    let mut code = "held = open('gone', 'wb')\nos.remove('gone')\nheld.write(bytes(24 << 20))";
    crate::harness::eventually("it is stopped", async || {
        about(&notebook.run(std::mem::replace(&mut code, "pass")).await).variables_lost.then_some(())
    })
    .await;
    assert_replaced(&notebook, "no room").await;
}

async fn a_memory_error_keeps_the_variables(site: &Site) {
    let notebook = site.open_small().await;
    assert_failed(&notebook.run("kept = 7\nb'x' * (1 << 30)").await, Status::ResourceLimit, Cause::MemoryLimit);
    assert_eq!(notebook.printed("print(kept)").await, "7");
}
