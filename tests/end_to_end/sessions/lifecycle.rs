//! Creating and deleting sessions.

use tonic::Code;

use super::*;
use crate::harness::{assert_failed, assert_refused, in_thread, result_of};

#[tokio::test]
async fn a_tenant_has_only_so_many_sandboxes() {
    let client = NAMESPACES.tenant(TenantPolicy { max_sessions: Some(1), ..Default::default() }).await;
    let keyed = CreateSessionRequest { request_id: "once".into(), ..Default::default() };
    let first = client.try_open(keyed.clone()).await.unwrap();
    assert_eq!(client.try_open(keyed).await.unwrap().session.sandbox, first.session.sandbox);
    assert_refused(client.sessions().create_session(CreateSessionRequest::default()).await, Code::ResourceExhausted);
    let listed = client.sessions().list_sessions(ListSessionsRequest::default()).await.unwrap().into_inner();
    assert_eq!(listed.sessions.len(), 1);
    assert_eq!(first.restart("").await.restart_status, "restarted");

    first.run("import os\nos._exit(0)").await;
    let second = client.open().await;
    assert_failed(&first.run("pass").await, Status::ResourceLimit, Cause::SessionLimit);
    assert_eq!(first.restart("").await.restart_status, "failed");
    second.delete().await;
    assert_replaced(&first, "exit code 0").await;
}

#[tokio::test]
async fn deletion_takes_the_files_only_of_a_thread_that_was_made_up() {
    let (client, thread_id, name) = (NAMESPACES.client().await, unique(), unique());
    let request = CreateSessionRequest { context: in_thread(&thread_id, "").context, ..Default::default() };
    for (notebook, left) in [(client.open().await, 0), (client.try_open(request).await.unwrap(), 1)] {
        let wrote = notebook.run(&format!("!echo kept > {name}")).await;
        assert_eq!(about(&wrote).workspace_thread_id, notebook.session.context.as_ref().unwrap().thread_id);
        notebook.delete().await;
        until("the files are as they should be", || NAMESPACES.home.find(&name).len() == left).await;
        assert_refused(notebook.get().await, Code::NotFound);
        assert_refused(notebook.try_send(cell("pass")).await, Code::NotFound);
        assert_eq!(client.get(&wrote.id).await.status(), Status::Succeeded);
    }
    let read = in_thread(&thread_id, &format!("result = open('{name}').read()"));
    assert_eq!(result_of(&client.execute(read).await), "kept\n");
}

#[tokio::test]
async fn a_cell_that_races_a_deletion_ends_and_leaves_no_sandbox() {
    let client = NAMESPACES.tenant(TenantPolicy { max_sessions: Some(1), ..Default::default() }).await;
    for head_start in 0..8 {
        // It is refused if the last round has left a sandbox.
        let notebook = client.open().await;
        let delete = async {
            tokio::time::sleep(Duration::from_millis(head_start * 4)).await;
            notebook.delete().await;
        };
        match tokio::join!(notebook.try_send(cell(STAY)), delete).0 {
            Ok(execution) => drop(assert_failed(&execution, Status::Cancelled, Cause::Cancelled)),
            refused => drop(assert_refused(refused, Code::NotFound)),
        }
    }
}

#[tokio::test]
async fn the_rules_apply_to_cells_only_where_the_policy_says() {
    let code = "kept = 1\n!echo shell\nprint(eval('kept'))";
    assert_eq!(NAMESPACES.open().await.printed(code).await, "shell\n1");

    let strict = NAMESPACES.tenant(TenantPolicy { preflight_sessions: Some(true), ..Default::default() }).await;
    let notebook = strict.open().await;
    let refused = notebook.run(code).await;
    assert_failed(&refused, Status::PolicyDenied, Cause::PreflightRule);
    let found = refused.policy_violations.iter().map(|it| (it.matched_line, it.blocked_rule.as_str()));
    assert_eq!(Vec::from_iter(found), [(2, "process_spawn"), (3, "dynamic_code_execution")]);
    assert_eq!(refused.cell.unwrap().execution_status, "not_started");
    assert_eq!(notebook.printed("%%capture\nprint(1)").await, "");
    for magic in ["ls -la", "sx (id)"] {
        assert_eq!(notebook.run(magic).await.error.unwrap().r#type, "NameError");
    }
}
