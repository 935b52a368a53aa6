//! What a `WorkspacePath` may hold. Gateways check it for the caller's sake, and executors before they open anything.

use crate::v1::WorkspacePath;

/// The longest `path`.
pub const MAX_PATH_BYTES: usize = 4096;
/// The most names in a `path`.
pub const MAX_PATH_NAMES: usize = 128;
/// The repository that holds the full copies of truncated responses.
pub const SPILL_REPOSITORY: &str = "apps";
/// Their folder in it.
pub const SPILL_FOLDER: &str = "truncated_tool_outputs";
/// The copy of the runner that is put in scratch before each run.
pub const STAGED_RUNNER: &str = "child_runner.py";
const MAX_REPO_ID_BYTES: usize = 100;

/// An id is the name of a folder. The error ends a sentence that begins with the field's name.
pub fn check_repo_id(id: &str) -> Result<(), String> {
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_plain && (1..=MAX_REPO_ID_BYTES).contains(&id.len()) && !id.starts_with(['.', '-']) {
        return Ok(());
    }
    Err(format!("must be 1 to {MAX_REPO_ID_BYTES} letters, digits, '.', '_' or '-', and not begin with '.' or '-'"))
}

impl WorkspacePath {
    /// Whether it is in the thread's half of the workspace, and not the bot's.
    pub fn is_in_scratch(&self) -> bool {
        self.repo_id.is_empty() && !self.in_git_root
    }

    /// The names along `path`. As in a shell, "a//b/" and "./a/b" both mean "a/b".
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.path.split('/').filter(|name| !matches!(*name, "" | "."))
    }

    /// The error ends a sentence that begins with the field's name.
    pub fn check(&self) -> Result<(), String> {
        if !self.repo_id.is_empty() {
            check_repo_id(&self.repo_id).map_err(|problem| format!("has a repo_id that {problem}"))?;
        }
        let problem = if self.in_git_root && !self.repo_id.is_empty() {
            "has both repo_id and in_git_root; set one of them".to_owned()
        } else if self.path.len() > MAX_PATH_BYTES || self.names().count() > MAX_PATH_NAMES {
            format!("has a path of more than {MAX_PATH_BYTES} bytes or {MAX_PATH_NAMES} names")
        } else if self.path.starts_with('/') {
            format!("has the absolute path {:?}; give one that is relative to scratch or the repository", self.path)
        } else if self.names().any(|name| name == "..") {
            format!("has \"..\" in its path {:?}", self.path)
        } else if self.path.contains('\0') {
            "has a NUL in its path".to_owned()
        } else {
            return Ok(());
        };
        Err(problem)
    }

    /// The same, for a place that a file is to be written to.
    pub fn check_writable(&self) -> Result<(), String> {
        self.check()?;
        match self.names().next() {
            Some(STAGED_RUNNER) if self.is_in_scratch() => {
                Err(format!("names {STAGED_RUNNER} in scratch, which each run replaces; choose another name"))
            }
            Some(_) if !self.path.ends_with('/') => Ok(()),
            _ => Err("must have a path that ends in the name of a file".to_owned()),
        }
    }

    /// As code would put it, such as "BOT_REPOS_PATH/default/report.csv".
    pub fn display(&self) -> String {
        let root = match self.repo_id.as_str() {
            "" if self.in_git_root => vec!["BOT_GIT_PATH"],
            "" => vec!["BOT_SCRATCH_PATH"],
            id => vec!["BOT_REPOS_PATH", id],
        };
        root.into_iter().chain(self.names()).collect::<Vec<_>>().join("/")
    }
}
