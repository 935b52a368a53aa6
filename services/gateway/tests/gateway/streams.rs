use coilpen_proto::v1::{execution_event::Event, *};
use futures_util::StreamExt;
use tonic::Code;

use crate::{executor::*, rig::*};

#[tokio::test]
async fn events_are_numbered_without_gaps_and_resume_after_any_number() {
    let rig = Rig::new().await;
    rig.script([started(), stdout("in /py/lib"), stderr(&b"\xff"[..]), returned("1")]);
    let client = rig.ready().await;
    let events = all(client.stream(Some(keyed("k"))).await.unwrap()).await;
    let id = &events[0].execution_id;

    assert_eq!(events.iter().map(|event| event.sequence).collect::<Vec<_>>(), [0, 1, 2, 3, 4]);
    let kinds: Vec<_> = events.iter().map(|event| event.event.clone().unwrap()).collect();
    let [Event::Accepted(_), Event::Started(_), Event::Output(out), Event::Output(err), Event::Finished(end)] = &*kinds
    else {
        panic!("{kinds:?}")
    };
    assert_eq!((out.stream(), &*out.data), (Stream::Stdout, &b"in PYTHON_ROOT/lib"[..]));
    assert_eq!((err.stream(), &*err.data), (Stream::Stderr, &b"\xff"[..]));
    assert_eq!(**end, client.get(id).await.unwrap());

    for after in 0..7 {
        let rest = all(client.watch(id, Some(after)).await.unwrap()).await;
        assert_eq!(rest, events[events.len().min(after as usize + 1)..]);
    }
    assert_eq!(all(client.stream(Some(keyed("k"))).await.unwrap()).await, events);
    assert_fails(client.watch(id, Some(-1)).await, Code::InvalidArgument, "NEGATIVE_NUMBER");
}

#[tokio::test]
async fn output_is_stored_and_shown_while_the_code_runs() {
    let rig = Rig::new().await;
    rig.script([started()]);
    let client = rig.ready().await;
    let id = client.begin(1).await;
    let mut live = client.watch(&id, Some(1)).await.unwrap();

    // More batches than the store returns at once.
    for line in 0..70 {
        rig.executor.with(|state| state.emit(&id, [stdout(format!("{line},"))]));
        assert_eq!(soon(live.next()).await.unwrap().unwrap().sequence, line + 2);
    }
    let running = client.get(&id).await.unwrap();
    assert_eq!((running.status(), running.end_time), (Status::Running, None));
    assert_eq!(running.stdout, (0..70).map(|line| format!("{line},")).collect::<String>());

    rig.executor.with(|state| state.emit(&id, [returned("1")]));
    assert_eq!(all(live).await.len(), 1);
    assert_eq!(all(client.watch(&id, None).await.unwrap()).await.len(), 73);
}

#[tokio::test]
async fn a_client_that_stops_reading_does_not_hold_up_the_execution() {
    let rig = Rig::new().await;
    rig.script([vec![started()], vec![stdout("line\n"); 500], vec![returned("1")]].concat());
    let client = rig.ready().await;
    let unread = client.stream(Some(keyed("k"))).await.unwrap();
    assert_eq!(client.execute(keyed("k")).await.unwrap().status(), Status::Succeeded);
    assert_eq!(all(unread).await.len(), 503);
}

#[tokio::test]
async fn cancelling_returns_the_output_so_far_and_leaves_an_ended_execution_alone() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let ended = client.run().await;
    assert_eq!(client.cancel(&ended.id).await.unwrap(), ended);

    rig.script([started(), stdout("so far")]);
    let cancelled = client.cancel(&client.begin(2).await).await.unwrap();
    assert_eq!((cancelled.status(), &*cancelled.stdout), (Status::Cancelled, "so far"));
}
