//! Blueprints, and what a mission takes from one.

use coilpen_proto::internal::start_request::Work;
use serde_json::{Value, json};

use super::*;
use crate::environment_calls::*;

fn with_check(change: impl FnOnce(&mut RequiredCheck)) -> Blueprint {
    let mut blueprint = plan();
    change(&mut blueprint.phases[0].required_checks[0]);
    blueprint
}

fn with_library(name: &str, source: &str, commit: &str) -> Blueprint {
    let (name, path, source, commit) = (name.into(), "a.py".into(), source.into(), commit.into());
    with_check(|it| it.libraries.push(CheckLibrary { name, path, source, commit, sha256: String::new() }))
}

#[tokio::test]
async fn a_fault_in_a_blueprint_is_named_with_its_place() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let input =
        BlueprintInput { name: "n".into(), r#type: "integer".into(), default_json: "[]".into(), ..Default::default() };
    for (blueprint, words) in [
        (Blueprint { phases: Vec::new(), ..plan() }, "has no phases"),
        (Blueprint { phases: [plan().phases, plan().phases].concat(), ..plan() }, "the phase \"build\" twice"),
        (Blueprint { description: "x".repeat(70_000), ..plan() }, "the limit is 64 KiB"),
        (Blueprint { inputs: vec![input], ..plan() }, "the input \"n\", which has a default that has the type array"),
        (with_check(|it| it.expected_exit_code = 256), "\"build\", which has the check \"check\", which expects"),
        (with_check(|it| it.script_path = "../x.py".into()), "has \"..\""),
        (with_check(|it| it.script_path = "/x.py".into()), "absolute path"),
        (with_check(|it| it.script_path.clear()), "has no script_path"),
        (with_check(|it| it.timeout = Some(Default::default())), "needs a timeout"),
        (with_library("a.b", "", ""), "a name that `import` takes"),
        (with_library("genesis", "", ""), "Coilpen's own modules"),
        (with_library("a", "shared", "main"), "the full id of a commit"),
        (with_library("a", "", &"0".repeat(40)), "a commit and no source"),
    ] {
        let refusal = assert_fails(put(&client, blueprint).await, Code::InvalidArgument, "INVALID_BLUEPRINT");
        assert!(refusal.message().contains(words), "{}", refusal.message());
    }
}

#[tokio::test]
async fn a_mission_does_not_start_on_a_file_that_cannot_be_pinned_or_in_a_busy_thread() {
    let rig = Rig::new().await;
    let client = with_tree(&rig).await;
    for (blueprint, reason) in [
        (with_check(|it| it.script_path = "absent.py".into()), "SOURCE_MISSING"),
        (with_check(|it| it.script_path = "large.py".into()), "SOURCE_TOO_LARGE"),
        (with_check(|it| it.script_path = "latin.py".into()), "SOURCE_NOT_UTF8"),
        (with_check(|it| it.sha256 = "0".repeat(64)), "SOURCE_CHANGED"),
    ] {
        assert_fails(start(&client, "t", blueprint).await, Code::FailedPrecondition, reason);
    }
    assert_fails(start(&client, "", plan()).await, Code::InvalidArgument, "INVALID_CONTEXT");
    let first = start(&client, "t", plan()).await.unwrap();
    let taken = assert_fails(start(&client, "t", plan()).await, Code::AlreadyExists, "MISSION_EXISTS");
    assert!(taken.message().contains(&first.id));
}

#[tokio::test]
async fn all_that_runs_comes_from_the_snapshot() {
    let rig = Rig::new().await;
    let client = with_tree(&rig).await;
    let input = BlueprintInput { name: "rows".into(), default_json: "[1]".into(), ..Default::default() };
    let mission = start(&client, "t", Blueprint { inputs: vec![input], ..with_library("a", "", "") }).await.unwrap();
    let mut bare = with_check(|it| it.script_path = "other.py".into());
    bare.phases[0].capture_context = Some(false);
    start(&client, "u", bare).await.unwrap();

    let foreign = Context { bot_id: "another".into(), scan_id: "chosen".into(), ..Default::default() };
    let mission_id = &*mission.id;
    call!(
        client,
        MissionServiceClient.run_check,
        RunCheckRequest { mission_id: mission_id, context: foreign, check_name: "check" }
    )
    .unwrap();
    run(&client, "u").await.unwrap();
    let starts = rig.executor.with(|state| state.starts.clone());
    let [Some(Work::Run(first)), Some(Work::Run(second))] = [&starts[0].work, &starts[1].work] else { panic!() };
    let check = first.check.clone().unwrap();
    assert_eq!((&*first.code, &*check.libraries[0].source, &*check.bot_id), ("check.py", "a.py", "bot"));
    assert_eq!(starts[0].context, Some(thread("t")));
    let context = json!({
        "blueprint_inputs": {"rows": [1]},
        "mission_thread_id": "t",
        "phase_entered_at": mission.phase_enter_time,
    });
    assert_eq!(serde_json::from_str::<Value>(&check.context_json).unwrap(), context);
    assert_eq!(second.check.as_ref().unwrap().context_json, "");
}

#[tokio::test]
async fn a_pinned_build_outlives_its_environment_and_is_made_again_from_its_lock() {
    let rig = Rig::new().await;
    let client = with_tree(&rig).await;
    client.create_env(new_env("geo", &["a"])).await.unwrap();
    let mission = start(&client, "t", Blueprint { environment: "geo".into(), ..plan() }).await.unwrap();
    client.update_env(edit("geo", &["b"], &[])).await.unwrap();
    client.delete_env("geo", true).await.unwrap();
    assert_eq!(rig.store.wanted_builds(i64::MAX).await.unwrap(), ["3.12.1 a==1"]);

    rig.builds.with(|shelf| shelf.builds.clear());
    assert_eq!(run(&client, "t").await.unwrap().record.unwrap().build_digest, mission.build_digest);
    rig.builds.with(|shelf| (shelf.builds, shelf.pythons) = (Default::default(), vec!["3.12.2".into()]));
    assert_fails(run(&client, "t").await, Code::FailedPrecondition, "PYTHON_NOT_INSTALLED");
}
