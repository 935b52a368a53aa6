//! Attempts at a check, and the steps that they allow.

use std::time::Duration;

use base64::prelude::*;
use coilpen_store::Action;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::*;
use crate::executor::*;

#[tokio::test]
async fn a_repeated_request_id_is_not_a_new_attempt_even_in_a_later_phase() {
    let rig = Rig::new().await;
    let client = with_tree(&rig).await;
    start(&client, "t", plan()).await.unwrap();
    let keyed = async |name: &str| {
        call!(
            client,
            MissionServiceClient.run_check,
            RunCheckRequest { context: thread("t"), check_name: name, request_id: "once" }
        )
    };
    let first = keyed("check").await.unwrap();
    assert!(exit(&client, "t", "").await.unwrap().exited);
    assert_eq!((keyed("check").await.unwrap(), rig.starts()), (first, 1));
    assert_fails(keyed("other").await, Code::AlreadyExists, "REQUEST_ID_REUSED");

    start(&client, "u", plan()).await.unwrap();
    let request_id = "once";
    let elsewhere = call!(
        client,
        MissionServiceClient.run_check,
        RunCheckRequest { context: thread("u"), check_name: "check", request_id: request_id }
    );
    assert_fails(elsewhere, Code::AlreadyExists, "REQUEST_ID_REUSED");
    assert!(!exit(&client, "u", "").await.unwrap().exited);
}

#[tokio::test]
async fn any_gateway_completes_the_record_with_the_digest_of_all_the_output() {
    let mut rig = Rig::new().await;
    rig.config.batch_window = Duration::ZERO;
    let (here, there) = (with_tree(&rig).await, rig.executor.clone());
    start(&here, "t", plan()).await.unwrap();
    rig.script([started(), stdout("early ")]);
    let caller = here.clone();
    let call = tokio::spawn(async move { run(&caller, "t").await });
    there.until(|state| state.logs.values().any(|log| log.acks.contains(&2))).await;
    let id = exit(&here, "t", "").await.unwrap().missing.remove(0).execution_id;
    let early = call!(here, MissionServiceClient.export_receipt, ExportReceiptRequest { execution_id: &*id });
    assert_fails(early, Code::FailedPrecondition, "CHECK_RUNNING");

    // The first gateway loses the executor for good, and a second finds it.
    let twin = ScriptedExecutor::default();
    let events = vec![started(), stdout("early "), stdout("late"), stderr("!"), returned("")];
    twin.with(|state| state.logs.insert(id.clone(), Log { events, acks: Vec::new() }));
    there.with(|state| state.unreachable = true);
    let second = rig.start_with(twin.link()).await;
    second.outcome(&id).await;
    let record = soon(call).await.unwrap().unwrap().record.unwrap();
    assert_eq!((record.success, record.stdout_sha256), (true, hex::encode(Sha256::digest("early late"))));
    assert_eq!(record.stderr_sha256, hex::encode(Sha256::digest("!")));
    assert!(exit(&second, "t", "").await.unwrap().exited);
}

#[tokio::test]
async fn a_pass_that_ends_after_the_phase_was_entered_again_does_not_count() {
    let rig = Rig::new().await;
    let client = with_tree(&rig).await;
    let id = start(&client, "t", plan()).await.unwrap().id;
    rig.script([started()]);
    let (ran, ()) = tokio::join!(run(&client, "t"), async {
        rig.executor.until(|state| !state.starts.is_empty()).await;
        call!(client, MissionServiceClient.enter_phase, EnterPhaseRequest { mission_id: id, phase: "build" }).unwrap();
        rig.executor.with(|state| state.emit(&state.starts[0].execution_id.clone(), [returned("")]));
    });
    assert!(ran.unwrap().success);
    assert_eq!(get(&client, "t").await.unwrap().checks[0].state(), CheckState::NotRun);
}

#[tokio::test]
async fn an_exit_after_the_proxy_refused_a_destination_is_no_match() {
    let rig = Rig::new().await;
    let client = with_tree(&rig).await;
    start(&client, "t", plan()).await.unwrap();
    for (blocked_rule, exit_code) in [("", Some(0)), ("private_address", None)] {
        let destination = Destination { blocked_rule: blocked_rule.into(), ..Default::default() };
        rig.script([started(), internal::event::Event::Destination(destination), returned("")]);
        let record = run(&client, "t").await.unwrap().record.unwrap();
        assert_eq!((record.exit_code, &*record.block_reason_code), (exit_code, blocked_rule));
        assert_eq!(record.success, exit_code.is_some());
    }
}

#[tokio::test]
async fn no_gate_is_skipped_and_each_step_is_logged() {
    let rig = Rig::new().await;
    let client = with_tree(&rig).await;
    let id = &*start(&client, "t", plan()).await.unwrap().id;
    let ahead = call!(client, MissionServiceClient.enter_phase, EnterPhaseRequest { mission_id: id, phase: "ship" });
    assert_fails(ahead, Code::FailedPrecondition, "WRONG_PHASE");
    let pass = run(&client, "t").await.unwrap().record.unwrap().execution_id;
    let (one, other) = tokio::join!(exit(&client, "t", "build"), exit(&client, "t", "build"));
    assert_ne!(one.is_ok(), other.is_ok());
    assert_eq!(exit(&client, "t", "ship").await.unwrap().mission.unwrap().state(), MissionState::Completed);
    assert_fails(exit(&client, "t", "").await, Code::FailedPrecondition, "MISSION_OVER");

    let mut changes = rig.store.changes(&rig.admin().await.tenant).await.unwrap();
    changes.retain(|change| change.subject_id == id);
    assert!(changes.iter().map(|it| it.action).eq([Action::StartMission, Action::ExitPhase, Action::ExitPhase]));
    assert!(changes[1].attribution.detail.contains(&pass));
}

#[tokio::test]
async fn the_receipt_of_a_refusal_is_a_whole_statement_that_says_it_failed() {
    let rig = Rig::new().await;
    let client = with_tree(&rig).await;
    start(&client, "t", plan()).await.unwrap();
    let refused =
        call!(client, MissionServiceClient.run_check, RunCheckRequest { context: thread("t"), check_name: "no" });
    let execution_id = refused.unwrap().record.unwrap().execution_id;
    let receipt =
        call!(client, MissionServiceClient.export_receipt, ExportReceiptRequest { execution_id: execution_id });
    let envelope: Value = serde_json::from_str(&receipt.unwrap().envelope_json).unwrap();
    let payload = BASE64_STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap();
    let statement: Value = serde_json::from_slice(&payload).unwrap();
    assert_eq!(statement["subject"][0]["digest"]["sha256"], "b111d");
    assert_eq!(statement["predicate"]["success"], false);
    assert_eq!(statement["predicate"]["block_reason_code"], "unknown_check");
}
