use std::time::Duration;

use coilpen_proto::{
    internal::{Finished, Limits, Run, start_request::Work},
    v1::*,
};
use coilpen_store::{Guard, Verdict};
use futures_util::future::join_all;
use tonic::Code;

use crate::{executor::*, rig::*};

const REFUSED: (Status, Stage, Outcome, Cause) =
    (Status::PolicyDenied, Stage::Preflight, Outcome::NotStarted, Cause::PreflightRule);

fn violation(rule: &str, matched_line: i32) -> SafetyGuidance {
    SafetyGuidance { blocked_rule: rule.into(), matched_line, reason: "not so".into(), ..Default::default() }
}

#[tokio::test]
async fn a_short_run_is_stored_in_one_batch_and_reads_back_the_same() {
    let mut rig = Rig::new().await;
    rig.config.batch_window = NEVER;
    rig.script([started(), stdout("a"), stderr("warn"), stdout("b"), stdout("c"), returned("[1]")]);
    let client = rig.ready().await;
    let context = Some(Context {
        bot_id: "bot".into(),
        thread_id: "thread".into(),
        user_id: "user".into(),
        scan_id: "scan".into(),
    });
    let execution = client.execute(ExecuteRequest { context: context.clone(), ..code("abc") }).await.unwrap();

    assert_eq!((execution.status(), execution.kind(), execution.exit_code), (Status::Succeeded, Kind::Run, Some(0)));
    assert_eq!([&execution.stdout, &execution.stderr, &execution.result_json], ["abc", "warn", "[1]"]);
    assert_eq!([&execution.environment, &execution.build_digest], ["default", "b111d"]);
    assert_eq!(execution.code_sha256, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_eq!((&execution.context, &*execution.isolation_tier), (&context, "namespaces"));
    assert!(execution.start_time.is_some() && execution.end_time.is_some() && !execution.paths_sanitized);
    assert_eq!(client.get(&execution.id).await.unwrap(), execution);
    assert_eq!(rig.decisions(&execution.id).await, [(Guard::Preflight, Verdict::Allowed, None)]);
    rig.executor.until(|state| state.logs[&execution.id].acks == [6]).await;
}

#[tokio::test]
async fn the_executor_gets_the_request_as_it_was_sent_with_the_scan_and_the_limits() {
    let rig = Rig::new().await;
    let variables_json = r#"{"n": 9007199254740993}"#.to_owned();
    let (return_var, libraries) = ("größe".to_owned(), vec!["scipy.stats".to_owned()]);
    let request = ExecuteRequest {
        variables_json: variables_json.clone(),
        return_var: return_var.clone(),
        libraries: libraries.clone(),
        all_variables: true,
        ..code("a\0b")
    };
    rig.ready().await.execute(request).await.unwrap();

    let start = rig.executor.with(|state| state.starts.remove(0));
    let (imports, preloaded_names) = (libraries.clone(), vec!["json".into()]);
    let run = Run {
        code: "a\0b".into(),
        variables_json,
        return_var,
        libraries,
        all_variables: true,
        imports,
        preloaded_names,
        ..Run::default()
    };
    assert_eq!(start.work, Some(Work::Run(run)));
    assert_eq!(start.tenant_id, rig.admin().await.tenant.as_str());
    let limits = Limits {
        timeout: Some(Duration::from_secs(10).into()),
        cpu_seconds: 21,
        memory_bytes: 1_073_741_824,
        file_size_bytes: 52_428_800,
        open_files: 128,
        tasks: 64,
        spill_bytes: 33_554_432,
        result_bytes: 33_554_432,
        disk_bytes: 10_737_418_240,
        inodes: 200_000,
    };
    assert_eq!(start.limits, Some(limits));
}

#[tokio::test]
async fn a_bad_request_is_refused_by_name_and_leaves_no_record() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    type Spoil = fn(&mut ExecuteRequest);
    let cases: [(Spoil, &str, &str); 10] = [
        (|it| it.variables_json = "[1]".into(), "INVALID_VARIABLES", "must be a JSON object"),
        (|it| it.variables_json = r#"{"a": NaN}"#.into(), "INVALID_VARIABLES", "line 1 column 7"),
        (|it| it.variables_json = "{} {}".into(), "INVALID_VARIABLES", "trailing"),
        (|it| it.return_var = "a.b".into(), "INVALID_RETURN_VAR", "\"a.b\""),
        (|it| it.libraries = vec!["scikit-learn".into()], "INVALID_LIBRARIES", "scikit-learn"),
        (|it| it.libraries = vec![".relative".into()], "INVALID_LIBRARIES", ".relative"),
        (|it| it.libraries = vec!["os".into(); 129], "INVALID_LIBRARIES", "limit is 128"),
        (|it| it.request_id = "r".repeat(257), "INVALID_REQUEST_ID", "limit is 256"),
        (|it| it.context.get_or_insert_default().bot_id = "b".repeat(257), "INVALID_CONTEXT", "context.bot_id"),
        (|it| it.context.get_or_insert_default().user_id = "a\0".into(), "INVALID_CONTEXT", "context.user_id"),
    ];
    for (spoil, reason, words) in cases {
        let mut request = code("pass");
        spoil(&mut request);
        let status = assert_fails(client.execute(request).await, Code::InvalidArgument, reason);
        assert!(status.message().contains(words), "{}", status.message());
    }
    let elsewhere = ExecuteRequest { environment: "e".repeat(100_000), ..code("pass") };
    assert!(
        assert_fails(client.execute(elsewhere).await, Code::NotFound, "ENVIRONMENT_NOT_FOUND").message().len() < 400
    );
    assert_fails(client.stream(None).await, Code::InvalidArgument, "FIELD_MISSING");
    assert_fails(client.get("").await, Code::InvalidArgument, "FIELD_MISSING");
    assert_fails(client.get("no\0such").await, Code::NotFound, "EXECUTION_NOT_FOUND");
    assert_eq!((client.list(Default::default()).await.unwrap().executions.len(), rig.starts()), (0, 0));
}

#[tokio::test]
async fn a_request_may_be_32_mib_and_no_more() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    assert_eq!(client.execute(code(&"#".repeat((32 << 20) - 16))).await.unwrap().status(), Status::Succeeded);
    let over = code(&"#".repeat(32 << 20));
    for answer in [client.execute(over.clone()).await.map(drop), client.stream(Some(over)).await.map(drop)] {
        assert!(assert_fails(answer, Code::OutOfRange, "REQUEST_TOO_LARGE").message().contains("32 MiB"));
    }
}

#[tokio::test]
async fn variables_may_be_16_mib_and_500_levels_and_no_more() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let deep = |levels: usize| format!(r#"{{"a":{}{}}}"#, "[".repeat(levels - 1), "]".repeat(levels - 1));
    let long = |bytes: usize| format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes - 8));
    for (within, past, limit) in [(deep(500), deep(501), "is 500"), (long(16 << 20), long((16 << 20) + 1), "is 16 MiB")]
    {
        assert!(client.execute(ExecuteRequest { variables_json: within, ..code("") }).await.is_ok());
        let answer = client.execute(ExecuteRequest { variables_json: past, ..code("") }).await;
        assert!(assert_fails(answer, Code::InvalidArgument, "INVALID_VARIABLES").message().ends_with(limit));
    }
}

#[tokio::test]
async fn refused_code_is_an_execution_that_never_reaches_the_executor() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    for (rule, error_type) in [("syntax_error", "SyntaxError"), ("process_spawn", "PolicyViolation")] {
        let violations = vec![violation(rule, 3), violation("native_ffi", 5)];
        rig.policy.0.send_modify(|verdict| *verdict = Ok(violations.clone()));
        let execution = client.run().await;

        assert_eq!(failure_of(&execution), REFUSED);
        let error = execution.error.clone().unwrap();
        assert_eq!(
            [&error.r#type, &error.message, &execution.block_reason_code],
            [error_type, "not so (line 3)", rule]
        );
        assert_eq!(
            (execution.safety_guidance.as_ref(), &execution.policy_violations),
            (violations.first(), &violations)
        );
        assert_eq!(client.outcome(&execution.id).await, execution);
        assert_eq!(rig.decisions(&execution.id).await, [(Guard::Preflight, Verdict::Denied, Some(rule.into()))]);
    }
    assert_eq!(rig.starts(), 0);
}

#[tokio::test]
async fn the_sandboxs_own_refusal_looks_like_any_other_and_is_logged_too() {
    let rig = Rig::new().await;
    let finished = Finished { violation: Some(violation("syntax_error", 2)), exit_code: Some(1), ..Default::default() };
    rig.script([started(), ended(Status::UserError, finished)]);
    let execution = rig.ready().await.run().await;

    assert_eq!((failure_of(&execution), execution.exit_code), (REFUSED, None));
    assert_eq!(execution.safety_guidance, Some(violation("syntax_error", 2)));
    assert_eq!(execution.error.unwrap().r#type, "SyntaxError");
    let second = (Guard::Interpreter, Verdict::Denied, Some("syntax_error".into()));
    assert_eq!(rig.decisions(&execution.id).await, [(Guard::Preflight, Verdict::Allowed, None), second]);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_repeats_at_two_gateways_run_once_and_all_get_the_outcome() {
    let rig = Rig::new().await;
    let clients = [rig.ready().await, rig.ready().await];
    for round in 1..=5 {
        let calls = clients.iter().cycle().take(8).map(|client| client.execute(keyed(&format!("key-{round}"))));
        let executions: Vec<_> = join_all(calls).await.into_iter().map(Result::unwrap).collect();
        assert!(executions.iter().all(|execution| *execution == executions[0] && execution.result_json == "1"));
        assert_eq!(rig.starts(), round);
    }
}

#[tokio::test]
async fn a_request_id_cannot_be_used_for_another_request() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    client.execute(keyed("once")).await.unwrap();
    for other in [
        ExecuteRequest { code: "other".into(), ..keyed("once") },
        ExecuteRequest { variables_json: "{}".into(), ..keyed("once") },
        ExecuteRequest { context: Some(Context { thread_id: "t".into(), ..Context::default() }), ..keyed("once") },
    ] {
        assert_fails(client.execute(other).await, Code::AlreadyExists, "REQUEST_ID_REUSED");
    }
    assert_eq!(rig.starts(), 1);
}

#[tokio::test]
async fn an_execution_outlives_the_call_that_began_it() {
    let rig = Rig::new().await;
    rig.script([started()]);
    let client = rig.ready().await;
    tokio::select! {
        _ = client.execute(code("pass")) => panic!("it has not finished"),
        () = rig.executor.until(|state| !state.starts.is_empty()) => {}
    }
    let id = rig.executor.with(|state| state.starts[0].execution_id.clone());
    rig.executor.with(|state| state.emit(&id, [returned("2")]));
    eventually(async || client.get(&id).await.unwrap().result_json == "2").await;
}
