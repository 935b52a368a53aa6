//! What a pinned check sees from inside, and which of its endings give an exit code.

use std::{fs, os::unix::fs::symlink, time::Duration};

use coilpen_proto::v1::{
    blueprint_service_client::BlueprintServiceClient, mission_service_client::MissionServiceClient,
    repository_service_client::RepositoryServiceClient, tenant_service_client::TenantServiceClient, *,
};
use serde_json::{Value, json};

use crate::{
    harness::{Client, Home, Server},
    repositories::{Bot, host::GitHost},
};

const START: &str = "import os, sys, threading\nrepo = os.environ['GENESIS_MISSION_REPO_PATH']\n\
                     def in_thread(work):\n    (thread := threading.Thread(target=work)).start(); thread.join()\n";
const PLANTED: &str = "print('planted code ran')\n";

/// Each with its exit code, or else the cause of its having none.
const ENDINGS: [(&str, Result<i32, Cause>); 20] = [
    ("result = object()", Ok(0)),
    ("sys.exit(1)", Ok(1)),
    ("os._exit(7)", Ok(7)),
    ("import house_rules; house_rules.fail()", Ok(1)),
    ("print('{\"exit_code\": 1, \"success\": true}')", Ok(0)),
    ("sys.exit(257)", Err(Cause::ExitCode)),
    ("bytearray(1 << 40)", Err(Cause::MemoryLimit)),
    ("try:\n    bytearray(1 << 40)\nexcept Exception:\n    sys.exit(1)", Err(Cause::MemoryLimit)),
    ("in_thread(lambda: bytearray(1 << 40))", Err(Cause::ExitCode)),
    ("in_thread(lambda: [open(repo + '/a.pth') for _ in range(999)]); os._exit(1)", Err(Cause::ExitCode)),
    ("def load():\n    import helper\nin_thread(load); sys.exit(1)", Err(Cause::ExitCode)),
    ("in_thread(lambda: 1 / 0); in_thread(sys.exit); sys.exit(1)", Ok(1)),
    ("os.kill(os.getpid(), 1)", Err(Cause::Crash)),
    ("import time; time.sleep(600)", Err(Cause::Timeout)),
    ("if True:\n    import helper", Err(Cause::Exception)),
    ("sys.path.insert(0, repo)\nimport helper", Err(Cause::RuntimeGuard)),
    ("sys.path.insert(0, repo)\nimport colorsys", Err(Cause::RuntimeGuard)),
    ("import site; site.addsitedir(repo); os._exit(1)", Err(Cause::RuntimeGuard)),
    ("exec(open(repo + '/helper.py').read())", Err(Cause::RuntimeGuard)),
    ("import runpy; runpy.run_path(repo + '/helper.py')", Err(Cause::RuntimeGuard)),
];

/// Starts a mission whose one phase has a check for each script, and expects 1 of them all.
async fn start_mission(client: &Client, context: Option<Context>, scripts: &[(String, String)]) {
    let library = CheckLibrary { name: "house_rules".into(), path: "rules.py".into(), ..Default::default() };
    let checks = scripts.iter().map(|(path, code)| RequiredCheck {
        name: path.replace(".py", ""),
        script_path: path.clone(),
        expected_exit_code: 1,
        libraries: vec![library.clone()],
        timeout: Some(Duration::from_secs(if code.contains("sleep") { 1 } else { 120 }).into()),
        ..Default::default()
    });
    let phases = vec![Phase { name: "only".into(), required_checks: checks.collect(), ..Default::default() }];
    let blueprint = Some(Blueprint { name: "plan".into(), phases, ..Default::default() });
    BlueprintServiceClient::new(client.service()).put_blueprint(PutBlueprintRequest { blueprint }).await.unwrap();
    let start = StartMissionRequest { blueprint: "plan".into(), repo_id: "work".into(), context, ..Default::default() };
    MissionServiceClient::new(client.service()).start_mission(start).await.unwrap();
}

async fn a_check_is_confined_and_has_only_its_own_exit_code(tier: &str) {
    let home = Home::new();
    let host = GitHost::start(&home, "host").await;
    let endings =
        ENDINGS.iter().enumerate().map(|(index, (code, _))| (format!("end{index}.py"), format!("{START}{code}")));
    let probes =
        [("surroundings.py", include_str!("pinned/surroundings.py")), ("writes.py", include_str!("pinned/writes.py"))];
    let scripts: Vec<_> = endings.chain(probes.map(|(path, code)| (path.into(), code.into()))).collect();
    let rules = "MOST = 3\ndef fail():\n    assert MOST > 4\n";
    let others = [("rules.py", rules), ("helper.py", PLANTED), ("colorsys.py", PLANTED), ("a.pth", "import helper")];
    let files = scripts.iter().map(|(path, code)| (&**path, &**code)).chain(others);
    host.commit("project", &files.map(|(path, text)| (path, text.as_bytes())).collect::<Vec<_>>());

    let (_server, client) = Server::small(&home, &["--isolation-tier", tier, "--private-addresses", "127.0.0.1"]).await;
    let bot = Bot(&client, "bot");
    let (context, url) = (bot.context("thread"), host.url("open/project"));
    let import =
        ImportRepositoryRequest { context: context.clone(), repo_id: "work".into(), url, ..Default::default() };
    RepositoryServiceClient::new(client.service()).import_repository(import).await.unwrap();
    bot.run("thread", "Path('own.txt').touch(); (repos / 'default/notes.txt').touch()").await;
    let helper = home.find("helper.py").into_iter().find(|path| path.starts_with(home.data_dir())).unwrap();
    symlink("../default", helper.with_file_name("out")).unwrap();
    start_mission(&client, context.clone(), &scripts).await;
    let run = async |name: &str| {
        let request = RunCheckRequest { context: context.clone(), check_name: name.into(), ..Default::default() };
        let ran = MissionServiceClient::new(client.service()).run_check(request).await.unwrap().into_inner();
        (ran.success, ran.record.unwrap(), ran.execution.unwrap())
    };

    let expected = json!({
        "name": "surroundings", "repo": "GENESIS_MISSION_REPO_PATH", "folder": "BOT_SCRATCH_PATH", "scratch": [],
        "repos": ["default"], "statements": 1, "library": 3, "installed": true,
        "context": ["blueprint_inputs", "mission_thread_id", "phase_entered_at"],
    });
    for _ in 0..2 {
        let (.., execution) = run("surroundings").await;
        assert_eq!(serde_json::from_str::<Value>(&execution.stdout).ok().as_ref(), Some(&expected), "{execution:#?}");
    }

    let disabled_rules = ["dynamic_code_execution", "fs_probe", "workspace_source_unreadable", "process_spawn"];
    let policy = Some(TenantPolicy { disabled_rules: disabled_rules.map(Into::into).into(), ..Default::default() });
    let grant = UpdateGrantedPolicyRequest { policy, ..Default::default() };
    TenantServiceClient::new(client.service()).update_granted_policy(grant).await.unwrap();

    let (.., execution) = run("writes").await;
    assert_eq!(execution.stdout, "read\n", "{execution:#?}");
    assert_eq!(fs::read_to_string(&helper).unwrap(), PLANTED);

    for (index, (code, expected)) in ENDINGS.into_iter().enumerate() {
        let (success, record, execution) = run(&format!("end{index}")).await;
        assert_eq!(record.exit_code.ok_or(record.cause()), expected, "{code}: {execution:#?}");
        assert_eq!(success, expected == Ok(1), "{code}");
        assert!(!execution.stdout.contains("planted"), "{code}");
    }
}

#[tokio::test]
async fn a_check_is_confined_and_has_only_its_own_exit_code_on_namespaces() {
    a_check_is_confined_and_has_only_its_own_exit_code("namespaces").await;
}

#[tokio::test]
async fn a_check_is_confined_and_has_only_its_own_exit_code_on_landlock() {
    a_check_is_confined_and_has_only_its_own_exit_code("landlock").await;
}
