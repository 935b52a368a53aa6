//! The files that come with a run, and those that it is said to have changed.

use FileChange::{Created, Deleted, Modified};

use super::*;
use crate::harness::{assert_failed, result_of};

fn changes(execution: &Execution) -> Vec<(&str, FileChange, i64)> {
    execution.changed_files.iter().map(|file| (file.display_path.as_str(), file.change(), file.size_bytes)).collect()
}

fn input(path: &str, data: &'static str) -> InputFile {
    InputFile { location: at(path), data: data.into() }
}

#[tokio::test]
async fn a_run_lists_what_it_made_changed_and_removed_even_if_it_fails() {
    let workspace = Workspace::fresh().await;
    for path in ["read", "rewritten", "removed", "moved", "default:shared"] {
        workspace.put(path, "old").await.unwrap();
    }
    let code = "
import os
from genesis import BOT_GIT_PATH, BOT_REPOS_PATH
open('read').read()
before = os.stat('rewritten')
open('rewritten', 'w').write('new')
os.utime('rewritten', ns=(before.st_atime_ns, before.st_mtime_ns))
os.remove('removed')
os.makedirs('out/empty')
os.rename('moved', 'out/moved')
open('passing', 'w').close()
os.remove('passing')
open(f'{BOT_REPOS_PATH}/default/shared', 'a').write('er')
open(f'{BOT_GIT_PATH}/loose', 'w').close()
raise ValueError
";
    let execution = workspace.run(code).await;
    assert_eq!(assert_failed(&execution, Status::UserError, Cause::Exception).0.r#type, "ValueError");
    let expected = [
        ("BOT_SCRATCH_PATH/moved", Deleted, 0),
        ("BOT_SCRATCH_PATH/out/moved", Created, 3),
        ("BOT_SCRATCH_PATH/removed", Deleted, 0),
        ("BOT_SCRATCH_PATH/rewritten", Modified, 3),
        ("BOT_GIT_PATH/loose", Created, 0),
        ("BOT_REPOS_PATH/default/shared", Modified, 5),
    ];
    assert_eq!(changes(&execution), expected);
    assert_eq!(execution.changed_files[5].location, at("default:shared"));
    for file in execution.changed_files.iter().filter(|file| file.change() != Deleted) {
        let request = GetFileRequest { context: workspace.context.clone(), location: file.location.clone() };
        let found = FileServiceClient::new(workspace.client.service()).get_file(request).await.unwrap().into_inner();
        assert_eq!(found.file.unwrap().display_path, file.display_path);
    }
    assert_eq!(changes(&workspace.run("pass").await), []);
}

#[tokio::test]
async fn input_files_are_there_with_or_without_a_thread_and_are_listed_only_if_the_code_changes_them() {
    let lasting = Workspace::fresh().await;
    let code = "
import genesis
result = open('in/a.csv').read() + open(f'{genesis.BOT_REPOS_PATH}/default/b.csv').read()
open('c.csv', 'w').write('C')
";
    for workspace in [lasting.in_thread(""), lasting.clone()] {
        let files = vec![input("in/a.csv", "a"), input("default:b.csv", "b"), input("c.csv", "c")];
        let execution = workspace.client.execute(ExecuteRequest { files, ..workspace.request(code) }).await;
        assert_eq!(result_of(&execution), "ab");
        assert_eq!(changes(&execution), [("BOT_SCRATCH_PATH/c.csv", Modified, 1)]);
    }
    assert_eq!(lasting.get("in/a.csv").await.unwrap(), b"a");

    let execution =
        lasting.client.execute(ExecuteRequest { files: vec![input("in", "")], ..lasting.request(code) }).await;
    let (error, failure) = assert_failed(&execution, Status::UserError, Cause::Exception);
    assert!(error.message.contains("is a folder") && failure.outcome() == Outcome::NotStarted, "{execution:#?}");
}

#[tokio::test]
async fn a_list_too_long_for_a_response_is_cut_with_a_warning() {
    let execution = shared().await.run("for n in range(1000):\n    open(f'{n:0200}', 'w').close()").await;
    let count = execution.changed_files.len();
    assert!((500..1000).contains(&count), "{count}");
    let warning = Warning {
        code: "list_truncated".into(),
        message: format!("changed_files has room for {count} of its 1000 entries."),
    };
    assert_eq!(execution.warnings, [warning]);
}
