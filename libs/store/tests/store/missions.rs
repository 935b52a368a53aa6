//! Missions, their attempts and their gates.

use bytes::Bytes;
use coilpen_store::*;

use crate::fixture::*;

on_both!(
    a_thread_has_one_active_mission_which_keeps_its_build,
    a_gate_reads_the_latest_attempt_of_the_current_entry,
    an_attempt_and_an_exit_that_race_are_never_both_stored,
);

fn by() -> Attribution {
    Attribution { by: None, time: 7, detail: "{}".into() }
}

fn mission(token: &Token, thread_id: &str) -> Mission {
    Mission {
        id: MissionId::generate(),
        tenant: token.tenant.clone(),
        labels: Labels { thread_id: thread_id.into(), ..Labels::default() },
        build_digest: "pinned".into(),
        state: MissionState::Active,
        phase: 0,
        entry: 1,
        entry_time: 1,
        create_time: 1,
        end_time: None,
        snapshot: vec![0, 255],
    }
}

async fn start(store: &Store, mission: &Mission, most: u32) -> MissionStart {
    let library = ("ab".to_owned(), Bytes::from_static(b"\0"));
    store.start_mission(mission, "lock", &[library.clone(), library], most, &by()).await.unwrap()
}

fn attempt(record: &Record, result: AttemptResult) -> Attempt {
    Attempt { execution: record.id.clone(), number: 0, check_name: "check".into(), result, evidence: vec![1] }
}

async fn begin(store: &Store, mission: &Mission, record: &Record, result: AttemptResult) -> Recorded {
    let check = (mission.clone(), attempt(record, result));
    store.record_with(record, Bytes::new(), &[], None, Some(&check)).await.unwrap()
}

async fn exit(store: &Store, mission: &Mission) -> Moved {
    let step = Step::Exit { required: &["check".into()], is_last: false };
    store.move_mission(mission, step, |_| by()).await.unwrap()
}

async fn a_thread_has_one_active_mission_which_keeps_its_build(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    let (next, first) = (mission(&token, "t"), mission(&token, "t"));
    assert_eq!(start(&store, &first, 2).await, MissionStart::New);
    assert_eq!(start(&store, &next, 2).await, MissionStart::ThreadTaken);
    assert_eq!(start(&store, &mission(&token, "u"), 1).await, MissionStart::TooMany);
    assert_eq!(store.wanted_builds(0).await.unwrap(), ["pinned"]);
    assert_eq!(store.mission_lock(&first).await.unwrap(), "lock");
    assert_eq!(store.mission_library(&first, "ab").await.unwrap(), Some(vec![0]));

    let Moved::To(ended) = store.move_mission(&first, Step::End, |_| by()).await.unwrap() else { panic!() };
    assert!(store.wanted_builds(0).await.unwrap().is_empty());
    assert_eq!(start(&store, &next, 1).await, MissionStart::New);
    assert_eq!(store.mission_of_thread(&token.tenant, &first.labels).await.unwrap().unwrap(), next);
    let list = async |filter, after| store.missions(&token.tenant, filter, after, 9).await.unwrap();
    assert_eq!(list(MissionFilter::default(), None).await, [*ended, next.clone()]);
    let active = MissionFilter { thread_id: "t", active_only: true, ..MissionFilter::default() };
    assert_eq!(list(active, None).await, list(MissionFilter::default(), Some(&first.id)).await);
}

async fn a_gate_reads_the_latest_attempt_of_the_current_entry(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    let (mission, older, newer) = (mission(&token, "t"), queued(&token), queued(&token));
    start(&store, &mission, 1).await;
    assert_eq!(exit(&store, &mission).await, Moved::Barred(Vec::new()));
    let end = async |record, result| {
        let last = ending(record, Status::Succeeded);
        store.append_with(record, &last, Some(&attempt(record, result))).await.unwrap()
    };
    for record in [&older, &newer] {
        begin(&store, &mission, record, AttemptResult::Pending).await;
    }
    assert!(end(&older, AttemptResult::Passed).await);
    let pending = Attempt { number: 2, ..attempt(&newer, AttemptResult::Pending) };
    assert_eq!(exit(&store, &mission).await, Moved::Barred(vec![pending]));
    assert!(end(&newer, AttemptResult::Passed).await && !end(&newer, AttemptResult::Failed).await);

    crate::audit_log::seal_all(&store, &token.tenant).await;
    assert_eq!(store.expire_executions(i64::MAX, 9).await.unwrap(), 2);
    assert_eq!(store.attempts(&mission, 0, 9).await.unwrap().len(), 2);
    let Moved::To(next) = exit(&store, &mission).await else { panic!() };
    assert_eq!((next.phase, next.entry), (1, 2));
    assert_eq!(exit(&store, &mission).await, Moved::Stale);
    assert_eq!(exit(&store, &next).await, Moved::Barred(Vec::new()));
    assert_eq!(begin(&store, &mission, &queued(&token), AttemptResult::Passed).await, Recorded::MissionMoved);
    assert_eq!(fixture.count("executions").await, 0);
}

async fn an_attempt_and_an_exit_that_race_are_never_both_stored(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    for round in 0..10 {
        let (mission, late) = (mission(&token, &round.to_string()), queued(&token));
        start(&store, &mission, 10).await;
        begin(&store, &mission, &queued(&token), AttemptResult::Passed).await;
        let failure = begin(&store, &mission, &late, AttemptResult::Failed);
        let (one, failure, other) = tokio::join!(exit(&store, &mission), failure, exit(&store, &mission));
        let exits = [one, other].iter().filter(|moved| matches!(moved, Moved::To(_))).count();
        assert_eq!(exits + usize::from(failure == Recorded::New), 1);
    }
}
