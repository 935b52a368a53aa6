use coilpen_proto::{internal::Finished, v1::*};
use tonic::Code;

use crate::{executor::*, rig::*};

fn thread(id: &str) -> Option<Context> {
    Some(Context { thread_id: id.into(), ..Context::default() })
}

#[tokio::test]
async fn pages_follow_their_filter_newest_first() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let mut wanted = Vec::new();
    for _ in 0..4 {
        wanted.insert(0, client.execute(ExecuteRequest { context: thread("t"), ..code("") }).await.unwrap().id);
        client.run().await;
    }
    let request = ListExecutionsRequest { page_size: 2, context: thread("t"), ..Default::default() };
    let first = client.list(request.clone()).await.unwrap();
    let next = ListExecutionsRequest { page_token: first.next_page_token, ..request.clone() };
    let second = client.list(next.clone()).await.unwrap();
    assert_eq!(first.executions.into_iter().chain(second.executions).map(|it| it.id).collect::<Vec<_>>(), wanted);
    assert_eq!(second.next_page_token, "");

    for (bad, reason) in [
        (ListExecutionsRequest { context: thread("u"), ..next }, "INVALID_PAGE_TOKEN"),
        (ListExecutionsRequest { page_token: "é".into(), ..request.clone() }, "INVALID_PAGE_TOKEN"),
        (ListExecutionsRequest { page_size: -1, ..request.clone() }, "NEGATIVE_NUMBER"),
        (ListExecutionsRequest { status: 99, ..request.clone() }, "INVALID_FILTER"),
        (ListExecutionsRequest { context: thread("\0"), ..request }, "INVALID_CONTEXT"),
    ] {
        assert_fails(client.list(bad).await, Code::InvalidArgument, reason);
    }
}

#[tokio::test]
async fn a_page_has_fifty_unless_asked_and_never_over_two_hundred() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    for _ in 0..201 {
        client.run().await;
    }
    for (page_size, length) in [(0, 50), (1000, 200)] {
        let page = client.list(ListExecutionsRequest { page_size, ..Default::default() }).await.unwrap();
        assert_eq!((page.executions.len(), page.next_page_token.is_empty()), (length, false));
    }
}

#[tokio::test]
async fn a_summary_has_the_error_without_its_traceback_or_the_output() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    client.run().await;
    let error = Error { r#type: "KeyError".into(), message: "'k'".into(), traceback: "frames".into() };
    let finished = Finished { error: Some(error.clone()), exit_code: Some(1), ..Finished::default() };
    rig.script([started(), stdout("noise"), ended(Status::UserError, finished)]);
    let whole = client.run().await;

    let page = client.list(ListExecutionsRequest { status: Status::UserError.into(), ..Default::default() }).await;
    let error = Some(Error { traceback: String::new(), ..error });
    let summary = Execution { error, stdout: String::new(), stdout_info: None, stderr_info: None, ..whole };
    assert_eq!(page.unwrap().executions, [summary]);
}
