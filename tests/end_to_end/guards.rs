//! The runtime guards in real sandboxes. Paths arrive as variables, so that no preflight rule can be what refuses them.

use coilpen_proto::v1::{Cause, ExecuteRequest, Execution, Outcome, Stage, Status};
use serde_json::json;

use crate::harness::{Client, Home, Server, assert_failed, request, result_of, shared};

/// Runs `code` with the variable `path`. The line before it writes the file `name`, which is `made` to the code.
async fn run(client: &Client, name: &str, path: &str, code: &str) -> Execution {
    let code = format!("import os, pathlib, shutil, sys; pathlib.Path(made).write_text('x = 1')\n{code}");
    let variables_json = json!({"made": name, "path": path}).to_string();
    client.execute(ExecuteRequest { variables_json, ..request(&code) }).await
}

#[track_caller]
fn assert_denied(execution: &Execution, rule: &str) {
    let (_, failure) = assert_failed(execution, Status::PolicyDenied, Cause::RuntimeGuard);
    assert_eq!((failure.stage(), failure.outcome()), (Stage::Run, Outcome::Raised));
    let [violation] = &execution.policy_violations[..] else { panic!("{execution:#?}") };
    assert_eq!((violation.blocked_rule.as_str(), violation.matched_line), (rule, 2), "{execution:#?}");
    assert_eq!((execution.block_reason_code.as_str(), execution.safety_guidance.as_ref()), (rule, Some(violation)));
    assert!(!failure.next_steps.is_empty() && failure.next_steps == violation.next_steps);
}

async fn assert_each_rule_is_enforced(client: &Client) {
    let cases = [
        ("tool.py", "tool.py", "open(path)", "workspace_source_unreadable"),
        ("tool.py", ".", "sys.path.insert(0, path); import tool", "dynamic_code_execution"),
        (".env", "alias.txt", "os.symlink(made, path); open(path)", "sensitive_file"),
        ("a.txt", "..", "open(os.path.join(path, made), 'w')", "fs_probe"),
        ("a.txt", "a.txt", "os.open(path, os.O_RDONLY)", "descriptor_access"),
    ];
    for (name, path, code, rule) in cases {
        assert_denied(&run(client, name, path, code).await, rule);
    }
}

async fn assert_ordinary_work_is_unaffected(client: &Client) {
    let code = "
import asyncio, genesis, mimetypes, sqlite3, ssl, tempfile, uuid
os.makedirs('project/.git')
shutil.move(made, 'project')
pathlib.Path('project/.git/HEAD').write_text('ref')
shutil.copytree('project', 'copy')
os.rename('copy', os.path.join(genesis.BOT_REPOS_PATH, 'copy'))
shutil.make_archive('bundle', 'zip', 'project')
shutil.rmtree('project')
with tempfile.TemporaryDirectory() as folder:
    sqlite3.connect(os.path.join(folder, 'a.db')).execute('create table t (n)')
asyncio.run(asyncio.sleep(0))
ssl.create_default_context(), mimetypes.guess_type('a.csv')
open(os.devnull, 'w').write('nothing')
result = os.path.getsize('bundle.zip') > 0
";
    let execution = run(client, "tool.py", "", code).await;
    assert_eq!((result_of(&execution), &execution.policy_violations), (json!(true), &Vec::new()));
}

#[tokio::test]
async fn each_rule_is_enforced_and_ordinary_work_is_not_refused() {
    let client = shared().await;
    assert_each_rule_is_enforced(&client).await;
    assert_ordinary_work_is_unaffected(&client).await;
}

#[tokio::test]
async fn the_landlock_tier_has_the_same_guards_and_shows_no_host_path() {
    let home = Home::new();
    let (_server, client) = Server::small(&home, &["--isolation-tier", "landlock"]).await;
    assert_each_rule_is_enforced(&client).await;
    assert_ordinary_work_is_unaffected(&client).await;

    let execution = run(&client, ".env", ".env", "open(os.path.abspath(path))").await;
    assert_eq!(execution.isolation_tier, "landlock");
    assert!(execution.policy_violations[0].reason.starts_with("'BOT_SCRATCH_PATH/.env' is"), "{execution:#?}");
}

#[tokio::test]
async fn a_refusal_inside_a_library_names_the_line_of_the_code_and_is_stored() {
    let client = shared().await;
    let execution = run(&client, ".env", ".env", "table = pandas.read_csv(path)").await;
    assert_denied(&execution, "sensitive_file");
    assert_eq!(execution.policy_violations[0].matched_code, "table = pandas.read_csv(path)");
    let error = execution.error.as_ref().unwrap();
    assert!(error.r#type == "PermissionError" && !error.traceback.contains("coilpen_runtime"), "{error:#?}");
    assert_eq!(client.get(&execution.id).await.policy_violations, execution.policy_violations);
}

#[tokio::test]
async fn a_library_that_is_sent_outside_the_roots_ends_in_the_same_refusal() {
    let execution = run(&shared().await, "a.txt", "/tmp/table.csv", "pandas.DataFrame().to_csv(path)").await;
    assert_denied(&execution, "fs_probe");
}

#[tokio::test]
async fn a_refusal_that_is_caught_is_listed_and_blocks_nothing() {
    let code = "try:\n    open(path)\nexcept OSError:\n    result = 'went on'";
    let execution = run(&shared().await, ".env", ".env", code).await;
    assert_eq!(result_of(&execution), "went on");
    assert_eq!((execution.policy_violations.len(), execution.policy_violations[0].matched_line), (1, 3));
    assert_eq!((execution.block_reason_code.as_str(), execution.safety_guidance), ("", None));
    assert_eq!(execution.warnings[0].code, "call_refused");
}

#[tokio::test]
async fn libraries_find_their_fonts_time_zones_and_data() {
    let code = "
import matplotlib.pyplot as plt, plotly.express, sklearn.datasets, threadpoolctl, zoneinfo
plt.title(str(pandas.Timestamp(0, tz=zoneinfo.ZoneInfo('Asia/Tokyo'))))
plt.savefig('chart.pdf')
plotly.express.line(y=[1, 2]).write_html('page.html')
threadpoolctl.threadpool_info()
result = [len(sklearn.datasets.load_iris().data), open('page.html').read(1)]
";
    let execution = run(&shared().await, "a.txt", "", code).await;
    assert_eq!((result_of(&execution), &execution.policy_violations), (json!([150, "<"]), &Vec::new()));
}
