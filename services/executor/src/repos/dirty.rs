//! Compares a repository's files with a commit.
//!
//! Git is given a `.git` of our making, and takes only the objects from the real one. So no setting, hook, filter,
//! index or list of exclusions that code has written is read. It is confined besides, to reading the bot's own folder.

use std::time::Duration;

use coilpen_proto::v1::Repository;

use super::{
    error::RepoError,
    git::{Complaint, NO_CONVERSIONS, pair},
    stage_with_git,
};
use crate::{Shared, error::blocking, workspace::Folder};

const TIMEOUT: Duration = Duration::from_secs(60);
/// A new `.gitignore` could hide itself and all beside it, so one always counts.
const DIFFERENCES: [&str; 6] =
    ["ls-files", "-t", "--modified", "--others", "--exclude-per-directory=.gitignore", "--exclude=!.gitignore"];

/// `bots` is the bot's `git` folder.
pub(crate) async fn is_dirty(
    shared: &Shared,
    tenant: &str,
    bots: &Folder,
    repository: &Repository,
) -> Result<bool, RepoError> {
    let in_turn = async {
        let _turn = shared.repos.turns.take(tenant).await;
        compare(shared, bots, repository).await
    };
    tokio::time::timeout(TIMEOUT, in_turn).await.map_err(|_| RepoError::TimedOut(TIMEOUT))?
}

async fn compare(shared: &Shared, bots: &Folder, repository: &Repository) -> Result<bool, RepoError> {
    let git_root = bots.path();
    let Repository { repo_id, commit, .. } = repository;
    let config = match commit.len() {
        64 => "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        _ => "",
    };
    let files = [
        ("state/HEAD", "ref: refs/heads/main\n"),
        ("state/config", config),
        ("state/info/attributes", NO_CONVERSIONS),
        ("state/objects/.keep", ""),
        ("state/refs/.keep", ""),
    ];
    let (stage, mut git) = stage_with_git(shared, bots.owner, files.into()).await?;
    // The whole folder, since code can put a link in the place of anything within it.
    git.readable.push(git_root.to_owned());
    let tree = git_root.join("repos").join(repo_id).display().to_string();
    let state = stage.folder().join("state").display().to_string();
    git.variables.extend([("GIT_DIR", state.as_str()), ("GIT_WORK_TREE", &tree)].map(pair));

    let damaged = |Complaint(text)| RepoError::Damaged(text.replace(&*git_root.to_string_lossy(), "BOT_GIT_PATH"));
    if !commit.is_empty() {
        git.variables.push(("GIT_OBJECT_DIRECTORY".into(), format!("{tree}/.git/objects")));
        git.run(&["-C", &tree, "read-tree", commit], |_| {}).await?.map_err(damaged)?;
    }
    let mut is_dirty = false;
    let on_line = |line: &str| is_dirty |= line.starts_with("C ") || line.starts_with("? ");
    git.run(&[&["-C", &tree][..], &DIFFERENCES].concat(), on_line).await?.map_err(damaged)?;
    blocking(move || {
        stage.end();
        Ok(())
    })
    .await?;
    Ok(is_dirty)
}
