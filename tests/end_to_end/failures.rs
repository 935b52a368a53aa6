//! The ways that code ends, and how each is told.

use coilpen_proto::v1::{Cause, Outcome, Stage, Status};

use crate::harness::{assert_failed, result_of, shared};

#[tokio::test]
async fn a_plain_exit_is_a_clean_end_that_keeps_the_result() {
    let client = shared().await;
    for exit in ["sys.exit()", "sys.exit(0)", "raise SystemExit"] {
        let execution = client.run(&format!("import sys\nresult = 1\n{exit}\nresult = 2")).await;
        assert_eq!((result_of(&execution), execution.exit_code), (1.into(), Some(0)), "{exit}");
    }
}

#[tokio::test]
async fn any_other_exit_is_a_user_error_with_its_code() {
    let client = shared().await;
    for (exit, code, stderr) in
        [("sys.exit(4)", 4, ""), ("os._exit(9)", 9, ""), ("sys.exit('no rows')", 1, "no rows\n")]
    {
        let execution = client.run(&format!("import os, sys\n{exit}")).await;
        assert_failed(&execution, Status::UserError, Cause::ExitCode);
        assert_eq!((execution.exit_code, execution.stderr.as_str()), (Some(code), stderr), "{exit}");
    }
}

#[tokio::test]
async fn a_traceback_shows_the_users_lines_and_none_of_ours() {
    let execution = shared().await.run("def share(n):\n    return 10 / n\nprint('start')\nshare(0)").await;
    let (error, failure) = assert_failed(&execution, Status::UserError, Cause::Exception);
    assert_eq!((error.r#type.as_str(), error.message.as_str()), ("ZeroDivisionError", "division by zero"));
    let frames: Vec<_> = error.traceback.lines().map(str::trim).filter(|line| line.starts_with("File ")).collect();
    assert_eq!(frames, [r#"File "<code>", line 4, in <module>"#, r#"File "<code>", line 2, in share"#]);
    assert!(error.traceback.contains("return 10 / n"), "{}", error.traceback);
    assert_eq!((failure.stage(), failure.outcome()), (Stage::Run, Outcome::Raised));
    assert_eq!((execution.stdout.as_str(), execution.exit_code), ("start\n", Some(1)));
}

#[tokio::test]
async fn a_traceback_through_a_library_names_the_environment_and_no_host_path() {
    let execution = shared().await.run("import pandas\npandas.DataFrame({'a': [1]})['b']").await;
    let (error, _) = assert_failed(&execution, Status::UserError, Cause::Exception);
    assert!(error.traceback.contains(r#"File "PYTHON_ROOT/envs/default/site-packages/pandas/"#), "{}", error.traceback);
    assert!(
        !error.traceback.contains(r#"File "/"#) && !error.traceback.contains("coilpen_runtime"),
        "{}",
        error.traceback
    );
    assert!(execution.paths_sanitized);
}

#[tokio::test]
async fn a_syntax_error_is_refused_before_anything_runs() {
    let execution = shared().await.run("print('ran')\nif True print('x')").await;
    let (_, failure) = assert_failed(&execution, Status::PolicyDenied, Cause::PreflightRule);
    assert_eq!((failure.stage(), failure.outcome()), (Stage::Preflight, Outcome::NotStarted));
    assert_eq!((execution.block_reason_code.as_str(), execution.stdout.as_str()), ("syntax_error", ""));
    let guidance = execution.safety_guidance.unwrap();
    assert_eq!((guidance.blocked_rule.as_str(), guidance.matched_line), ("syntax_error", 2));
    assert!(guidance.matched_code.contains("if True") && !guidance.next_steps.is_empty(), "{guidance:?}");
}

#[tokio::test]
async fn an_error_that_only_the_compiler_finds_is_refused_too() {
    let execution = shared().await.run("print('ran')\ndef f():\n    nonlocal nowhere").await;
    assert_eq!((execution.status(), execution.block_reason_code.as_str()), (Status::PolicyDenied, "syntax_error"));
    assert_eq!(execution.stdout, "");
}

#[tokio::test]
async fn a_crash_is_told_apart_from_an_exception() {
    let execution = shared().await.run("import os\nprint('last words')\nos.abort()").await;
    let (_, failure) = assert_failed(&execution, Status::UserError, Cause::Crash);
    assert_eq!(failure.outcome(), Outcome::Interrupted);
    assert_eq!((execution.exit_code, execution.stdout.as_str()), (None, "last words\n"));
}
