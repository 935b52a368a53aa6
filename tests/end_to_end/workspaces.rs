//! The files that runs keep, and how their paths are shown.

use std::{fs, process::Command};

use coilpen_proto::v1::{Context, ExecuteRequest};
use serde_json::json;

use crate::harness::{Home, Server, in_thread, request, result_of, shared, shared_server, unique, until};

const WRITE: &str = "
from genesis import BOT_REPOS_PATH
open(f'{BOT_REPOS_PATH}/default/report', 'w').close()
open('draft', 'w').close()
result = True
";
const LOOK: &str = "
import os
from genesis import BOT_REPOS_PATH, BOT_SCRATCH_PATH
result = [os.path.exists(f'{BOT_REPOS_PATH}/default/report'), os.path.exists(f'{BOT_SCRATCH_PATH}/draft')]
";

fn labelled(bot_id: &str, thread_id: &str, code: &str) -> ExecuteRequest {
    let context = Context { bot_id: bot_id.into(), thread_id: thread_id.into(), ..Default::default() };
    ExecuteRequest { context: Some(context), ..request(code) }
}

#[tokio::test]
async fn the_roots_exist_and_are_variables_too() {
    let code = "
import genesis, os
names = ['BOT_GIT_PATH', 'BOT_REPOS_PATH', 'BOT_SCRATCH_PATH']
result = [os.environ[name] == getattr(genesis, name) and os.path.isdir(os.environ[name]) for name in names]
result += [os.getcwd() == genesis.BOT_SCRATCH_PATH, os.path.isdir(genesis.BOT_REPOS_PATH + '/default')]
";
    assert_eq!(shared().await.result(code).await, json!([true, true, true, true, true]));
}

#[tokio::test]
async fn a_thread_keeps_its_scratch_and_shares_only_its_bots_repos() {
    let (client, bot, other_bot) = (shared().await, unique(), unique());
    result_of(&client.execute(labelled(&bot, "one", WRITE)).await);
    for (bot, thread, expected) in
        [(&bot, "one", [true, true]), (&bot, "two", [true, false]), (&other_bot, "one", [false, false])]
    {
        assert_eq!(result_of(&client.execute(labelled(bot, thread, LOOK)).await), json!(expected), "{thread}");
    }
}

#[tokio::test]
async fn without_a_thread_every_file_is_thrown_away() {
    let (client, bot, name) = (shared().await, unique(), unique());
    result_of(&client.execute(labelled(&bot, "", &format!("{WRITE}open('{name}', 'w').close()"))).await);
    for thread in ["", "later"] {
        assert_eq!(result_of(&client.execute(labelled(&bot, thread, LOOK)).await), json!([false, false]));
    }
    until("the file is gone from the host", || shared_server().1.find(&name).is_empty()).await;
}

#[tokio::test]
async fn labels_that_look_like_paths_are_only_labels() {
    let (client, name) = (shared().await, unique());
    let label = format!("../{name}");
    result_of(&client.execute(labelled(&label, &label, WRITE)).await);
    assert_eq!(result_of(&client.execute(labelled(&label, &label, LOOK)).await), json!([true, true]));
    assert_eq!(result_of(&client.execute(labelled(&name, &name, LOOK)).await), json!([false, false]));
    assert!(shared_server().1.find(&name).is_empty());
}

#[tokio::test]
async fn files_outlive_the_server() {
    let home = Home::new();
    for (code, expected) in [(WRITE, json!(true)), (LOOK, json!([true, true]))] {
        let (_server, client) = Server::small(&home, &[]).await;
        assert_eq!(result_of(&client.execute(in_thread("kept", code)).await), expected);
    }
}

#[tokio::test]
async fn paths_in_a_response_become_shorthands_with_a_notice() {
    let code = "
import genesis, json, sys
print('saved', genesis.BOT_SCRATCH_PATH + '/a.csv')
print(genesis.BOT_GIT_PATH, file=sys.stderr)
result = [genesis.BOT_REPOS_PATH + '/default/b.csv', json.__file__.split('/lib')[0]]
";
    let execution = shared().await.run(code).await;
    assert_eq!(result_of(&execution), json!(["BOT_REPOS_PATH/default/b.csv", "PYTHON_ROOT"]));
    assert_eq!(
        (execution.stdout.as_str(), execution.stderr.as_str()),
        ("saved BOT_SCRATCH_PATH/a.csv\n", "BOT_GIT_PATH\n")
    );
    assert!(execution.paths_sanitized && execution.notice.contains("sanitize_path"), "{execution:#?}");
}

#[tokio::test]
async fn paths_in_an_error_and_in_a_stream_become_shorthands() {
    let mut events =
        shared().await.stream(request("import os\nprint(os.getcwd())\nopen(os.path.abspath('none'))")).await;
    let error = events.finish().await.error.unwrap();
    assert!(error.message.ends_with("'BOT_SCRATCH_PATH/none'"), "{error:?}");
    assert_eq!(events.stdout(), b"BOT_SCRATCH_PATH\n");
}

#[tokio::test]
async fn code_that_sanitizes_its_own_paths_gets_no_notice() {
    let code = "
import numpy
from genesis import BOT_REPOS_PATH, sanitize_path
result = [sanitize_path(BOT_REPOS_PATH + '/default'), sanitize_path(numpy.__file__)]
";
    let execution = shared().await.run(code).await;
    assert_eq!(
        result_of(&execution),
        json!(["BOT_REPOS_PATH/default", "PYTHON_ROOT/envs/default/site-packages/numpy/__init__.py"])
    );
    assert_eq!((execution.paths_sanitized, execution.notice.as_str()), (false, ""));
}

#[tokio::test]
async fn a_temporary_file_can_replace_one_in_a_repository() {
    let code = "
import pathlib, tempfile, genesis
with tempfile.NamedTemporaryFile(delete=False) as draft:
    draft.write(b'final')
result = pathlib.Path(draft.name).replace(f'{genesis.BOT_REPOS_PATH}/default/report').read_text()
";
    assert_eq!(shared().await.result(code).await, "final");
}

#[tokio::test]
async fn on_either_tier_an_archive_keeps_its_modes_and_times_and_no_file_is_made_setuid() {
    let code = "
import io, os, stat, tarfile
member = tarfile.TarInfo('tool')
member.uid, member.mode, member.mtime = 4321, 0o755, 12345
packed = io.BytesIO()
with tarfile.open(fileobj=packed, mode='w') as archive:
    archive.addfile(member)
tarfile.open(fileobj=io.BytesIO(packed.getvalue())).extractall()
with open('reserved', 'wb') as file:
    os.posix_fallocate(file.fileno(), 0, 5000)
try:
    getattr(os, 'mk' + 'nod')('setuid', stat.S_IFREG | 0o4755)
except OSError:
    pass
result = [os.stat('tool').st_mode & 0o777, os.stat('tool').st_mtime, os.stat('reserved').st_size, os.path.exists('setuid')]
";
    for flags in [&[][..], &["--isolation-tier", "landlock"]] {
        let home = crate::harness::Home::new();
        let (_server, client) = crate::harness::Server::small(&home, flags).await;
        assert_eq!(client.result(code).await, serde_json::json!([0o755, 12345.0, 5000, false]), "{flags:?}");
    }
}

#[tokio::test]
async fn the_scan_id_is_the_contexts_or_none() {
    let (client, code) = (shared().await, "from genesis import scan_id\nresult = [scan_id]");
    let context = Some(Context { scan_id: "scan-7".into(), ..Default::default() });
    assert_eq!(result_of(&client.execute(ExecuteRequest { context, ..request(code) }).await), json!(["scan-7"]));
    assert_eq!(client.result(code).await, json!([null]));
}

#[tokio::test]
async fn git_can_commit_in_the_default_repository() {
    let (client, name) = (shared().await, unique());
    let code = format!("import genesis\nopen(f'{{genesis.BOT_REPOS_PATH}}/default/{name}', 'w').close()\nresult = 1");
    result_of(&client.execute(labelled(&name, "one", &code)).await);

    let file = shared_server().1.find(&name).remove(0);
    let git = |args: &[&str]| {
        let settings = ["-c", "safe.directory=*", "-c", "user.name=test", "-c", "user.email=test@example.com"];
        let output =
            Command::new("git").args(settings).args(args).current_dir(file.parent().unwrap()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(git(&["rev-parse", "--git-dir"]), ".git\n");
    git(&["add", "."]);
    git(&["commit", "--no-gpg-sign", "-m", "First"]);
    git(&["fsck", "--strict"]);
    assert_eq!(git(&["ls-tree", "--name-only", "main"]).trim(), name);
}

#[tokio::test]
async fn the_runners_copy_is_put_back_before_each_run_and_is_neither_run_nor_listed() {
    let (client, thread) = (shared().await, unique());
    let runner = include_str!("../../services/executor/runtime/coilpen_runtime/run.py");
    assert_eq!(client.result("import os\nresult = os.path.getsize('child_runner.py')").await, runner.len());

    let mark = format!("open('{thread}', 'w').close()\nresult = 1");
    result_of(&client.execute(labelled(&thread, "one", &mark)).await);
    let copy = shared_server().1.find(&thread).remove(0).with_file_name("child_runner.py");
    let spoil = "open('child_runner.py', 'w').write('raise SystemExit(9)')\nresult = 1";
    let execution = client.execute(labelled(&thread, "one", spoil)).await;
    assert_eq!((result_of(&execution), &execution.changed_files[..]), (json!(1), &[][..]));
    assert_eq!(fs::read_to_string(&copy).unwrap(), "raise SystemExit(9)");

    let execution = client.execute(labelled(&thread, "one", "result = 2")).await;
    assert_eq!((result_of(&execution), &execution.changed_files[..]), (json!(2), &[][..]));
    assert_eq!(fs::read_to_string(&copy).unwrap(), runner);
}
