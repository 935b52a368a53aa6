//! Preflight as a caller meets it: refusals, `safe_mode`, a tenant's rules, missing packages and `coilpen lint`.

use coilpen_proto::v1::{Cause, ExecuteRequest, Outcome, PreflightRequest, PreflightResponse, Status};
use tonic::Code;

use crate::harness::{
    Client, Home, Process, Server, assert_failed, assert_refused, in_thread, request, result_of, shared,
};

const TWO_FAULTS: &str = "open('ran', 'w')\nimport os as o\no.system('true')\nresult = eval('1')\n";

async fn preflight(client: &Client, code: &str) -> PreflightResponse {
    client.rpc().preflight(PreflightRequest { code: code.into(), ..Default::default() }).await.unwrap().into_inner()
}

fn unsafely(code: &str) -> ExecuteRequest {
    ExecuteRequest { safe_mode: Some(false), ..request(code) }
}

/// A server whose first tenant was granted these before it started.
async fn granting(home: &Home, grants: &[&str]) -> (Server, Client) {
    let granted = Process::run(home.coilpen(&["tenant", "grant", "default"]).args(grants)).await;
    assert_eq!(granted.code, Some(0), "{}", granted.stderr);
    Server::small(home, &[]).await
}

#[tokio::test]
async fn a_refusal_lists_every_violation_and_runs_nothing_and_preflight_says_the_same() {
    let home = Home::new();
    let (_server, client) = Server::small(&home, &[]).await;
    let execution = client.execute(in_thread("t", TWO_FAULTS)).await;
    let (_, failure) = assert_failed(&execution, Status::PolicyDenied, Cause::PreflightRule);
    let found: Vec<_> =
        execution.policy_violations.iter().map(|it| (it.blocked_rule.as_str(), it.matched_line)).collect();
    assert_eq!(found, [("process_spawn", 3), ("dynamic_code_execution", 4)]);
    assert!(!failure.next_steps.is_empty() && home.find("ran").is_empty());

    let verdict = preflight(&client, TWO_FAULTS).await;
    assert_eq!((verdict.allowed, verdict.block_reason_code.as_str()), (false, "process_spawn"));
    assert_eq!(
        (verdict.safety_guidance, verdict.policy_violations),
        (execution.safety_guidance, execution.policy_violations)
    );
    assert!(preflight(&client, "open('ran', 'w')").await.allowed);
    assert_eq!(client.list(Default::default()).await.executions.len(), 1);
}

#[tokio::test]
async fn safe_mode_cannot_be_turned_off_without_a_grant() {
    let answer = shared().await.rpc().execute(unsafely("result = 1")).await;
    assert!(assert_refused(answer, Code::PermissionDenied).contains("allow_unsafe_mode"));
}

#[tokio::test]
async fn with_a_grant_safe_mode_lifts_the_rules_and_the_guards_and_never_the_sandbox() {
    let home = Home::new();
    let (_server, client) = granting(&home, &["allow_unsafe_mode=true"]).await;
    let code = "name = '.' + 'env'\nopen(name, 'w').write('2')\nresult = eval(open(name).read())";
    assert_eq!(result_of(&client.execute(unsafely(code)).await), 2);
    assert_eq!(client.run(code).await.status(), Status::PolicyDenied);
    assert_failed(&client.execute(unsafely("import os\nos.fork()")).await, Status::PolicyDenied, Cause::SandboxRefused);
    assert_eq!(client.execute(unsafely("if")).await.block_reason_code, "syntax_error");
}

#[tokio::test]
async fn a_grant_turns_off_the_rules_that_it_names_and_no_other() {
    let home = Home::new();
    let (_server, client) = granting(&home, &["disabled_rules=sensitive_file,dynamic_code_execution"]).await;
    assert_eq!(client.result("open('.env', 'w').write('2')\nresult = eval(open('.env').read())").await, 2);
    assert_eq!(client.run("import ctypes").await.block_reason_code, "native_ffi");

    for (command, complaint) in [
        (["grant", "default", "disabled_rules=syntax_error"], "can be turned off"),
        (["limit", "default", "allow_unsafe_mode=true"], "only the operator's grant"),
    ] {
        let refused = Process::run(home.coilpen(&["tenant"]).args(command)).await;
        assert!(refused.code != Some(0) && refused.stderr.contains(complaint), "{}", refused.stderr);
    }
}

#[tokio::test]
async fn a_missing_package_is_reported_before_any_code_runs() {
    let (client, code) = (shared().await, "print('ran')\nimport yaml, os.path\nfrom made_up.inner import thing");
    let execution = client.run(code).await;
    let (error, failure) = assert_failed(&execution, Status::UserError, Cause::MissingPackage);
    assert_eq!((error.r#type.as_str(), error.message.as_str()), ("ModuleNotFoundError", "No module named 'yaml'"));
    assert_eq!((failure.outcome(), execution.stdout.as_str()), (Outcome::NotStarted, ""));
    assert!(failure.next_steps[0].contains("PyYAML") && failure.next_steps[1].contains("line 3"), "{failure:?}");
    assert_eq!(preflight(&client, code).await.missing_modules, ["yaml", "made_up"]);
}

#[tokio::test]
async fn an_import_that_may_not_be_needed_or_may_be_provided_is_left_to_the_code() {
    let client = shared().await;
    for code in [
        "try:\n    import made_up\nexcept ImportError:\n    result = 1",
        "import sys, types\nsys.modules['made_up'] = types.ModuleType('made_up')\nimport made_up\nresult = 1",
        "from __future__ import annotations\nimport __main__, genesis, mpl_toolkits, PIL, _thread, zlib\nresult = 1",
    ] {
        assert_eq!(client.result(code).await, 1, "{code}");
    }
}

#[tokio::test]
async fn lint_speaks_as_a_compiler_does_and_needs_no_server() {
    let home = Home::new();
    home.write("bad.py", format!("\u{feff}{}", TWO_FAULTS.replace('\n', "\r\n")));
    home.write("good.py", "import made_up\n");
    Process::run(&mut home.coilpen(&["lint", "good.py"])).await.assert(0, "");

    let linted = Process::run(&mut home.coilpen(&["lint", "bad.py", "good.py"])).await;
    assert_eq!(linted.code, Some(1));
    for part in [
        "bad.py:3:1: error[process_spawn]: ",
        "bad.py:4:10: error[dynamic_code_execution]: ",
        "4 | result = eval('1')\n  |          ^",
        "= help: ",
    ] {
        assert!(linted.stdout.contains(part), "{part}: {}", linted.stdout);
    }
    assert!(!home.data_dir().exists());
    Process::run(&mut home.coilpen(&["lint", "absent.py", "good.py"])).await.assert_complains(2, "absent.py");

    let (server, _) = Server::small(&home, &[]).await;
    let linted = Process::run(&mut home.coilpen(&["lint", "--server", &server.address, "good.py"])).await;
    assert!(linted.code == Some(1) && linted.stdout.starts_with("good.py: error[missing_module]"), "{}", linted.stdout);
}

#[tokio::test]
async fn a_refusal_that_the_code_caught_does_not_hide_a_later_error() {
    let code = "try:\n    open('.' + 'env')\nexcept OSError:\n    pass\n{}['absent']";
    Process::run(&mut Home::new().coilpen(&["run", "-c", code])).await.assert_complains(1, "KeyError: 'absent'");
}
