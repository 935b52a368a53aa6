//! Finds the files on this machine that a command line names.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};

use crate::say;

pub struct LocalFile {
    pub path: PathBuf,
    /// Its own name, after those of the folders between it and the one that was named.
    pub name: String,
    /// Unknown for a pipe.
    pub size: Option<u64>,
}

/// Each file that is named, and each beneath a folder that is.
pub fn gather(paths: &[PathBuf]) -> anyhow::Result<Vec<LocalFile>> {
    let mut files = Vec::new();
    for path in paths {
        let status = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        match (status.is_dir(), name_of(path)?) {
            (true, name) => add_folder(path, &name, &mut files)?,
            (false, name) => {
                files.push(LocalFile { path: path.clone(), name, size: status.is_file().then_some(status.len()) })
            }
        }
    }
    if files.is_empty() && !paths.is_empty() {
        bail!("there is no file in {}", paths[0].display());
    }
    let mut names = HashSet::new();
    match files.iter().find(|file| !names.insert(&file.name)) {
        Some(file) => bail!("two of the files are named {:?}, and one would replace the other", file.name),
        None => Ok(files),
    }
}

/// It is empty for "." and the like, whose contents then go straight into the destination.
fn name_of(path: &Path) -> anyhow::Result<String> {
    let name = path.file_name().unwrap_or_default().to_str();
    name.map(str::to_owned).with_context(|| format!("the name of {} is not UTF-8; rename it", path.display()))
}

fn add_folder(folder: &Path, name: &str, files: &mut Vec<LocalFile>) -> anyhow::Result<()> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.with_context(|| format!("cannot list {}", folder.display()))?;
    entries.sort();
    for path in entries {
        let status = fs::symlink_metadata(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let name = format!("{name}/{}", name_of(&path)?).trim_start_matches('/').to_owned();
        if path.ends_with(".git") {
            say(format_args!("left out {}; `coilpen repo import` brings a history along", path.display()));
        } else if status.is_dir() {
            add_folder(&path, &name, files)?;
        } else if status.is_file() {
            files.push(LocalFile { path, name, size: Some(status.len()) });
        } else {
            // A link in a folder from elsewhere could point at any file of the user's.
            say(format_args!("left out {}, which is a link or a special file", path.display()));
        }
    }
    Ok(())
}
