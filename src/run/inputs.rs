//! Brings the files of `--file` along: in the request where they fit, and otherwise ahead of it.

use std::{fs, path::PathBuf};

use anyhow::{Context, bail};
use coilpen_proto::v1::{self, ExecuteRequest, InputFile, UploadFileRequest, WorkspacePath};

use super::client::Client;
use crate::files::{
    local::{LocalFile, gather},
    upload,
};

/// A request holds 32 MiB, the code and its variables included.
const MOST_BYTES: u64 = 30 << 20;
const MOST_FILES: usize = 256;

/// The files that are to be uploaded before the request is sent.
pub struct Uploads(Vec<LocalFile>);

fn in_scratch(file: &LocalFile) -> Option<WorkspacePath> {
    Some(WorkspacePath { path: file.name.clone(), ..Default::default() })
}

/// Puts the files in the request, or else returns them.
pub fn attach(paths: &[PathBuf], request: &mut ExecuteRequest) -> anyhow::Result<Uploads> {
    let Uploads(files) = Uploads::of(paths)?;
    let bytes: u64 = files.iter().filter_map(|file| file.size).sum();
    let room = MOST_BYTES.saturating_sub((request.code.len() + request.variables_json.len()) as u64);
    if bytes > room || files.len() > MOST_FILES {
        if request.context.as_ref().is_none_or(|context| context.thread_id.is_empty()) {
            bail!(
                "one request carries {} MiB in {MOST_FILES} files, and --file names {bytes} bytes in {}; pass \
                 --thread-id, and they are uploaded to that thread first",
                MOST_BYTES >> 20,
                files.len()
            );
        }
        return Ok(Uploads(files));
    }
    for file in &files {
        let data = fs::read(&file.path).with_context(|| format!("cannot read {}", file.path.display()))?;
        request.files.push(InputFile { location: in_scratch(file), data: data.into() });
    }
    Ok(Uploads(Vec::new()))
}

impl Uploads {
    pub fn of(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let files = gather(paths)?;
        if let Some(pipe) = files.iter().find(|file| file.size.is_none()) {
            bail!("{} is not a regular file or a folder; save its contents to a file first", pipe.path.display());
        }
        Ok(Self(files))
    }

    pub async fn send(&self, client: &Client, context: Option<&v1::Context>) -> anyhow::Result<()> {
        for file in &self.0 {
            let (context, location) = (context.cloned(), in_scratch(file));
            upload::send(client, file, UploadFileRequest { context, location, ..Default::default() }).await?;
        }
        Ok(())
    }
}
