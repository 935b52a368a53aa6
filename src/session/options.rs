//! The options that `coilpen session` and `coilpen shell` share.

use std::{path::PathBuf, time::Duration};

use clap::Args;
use coilpen_proto::v1::{Context, CreateSessionRequest, RunCellRequest};

use super::screen::{Images, Screen};
use crate::settings::duration;

#[derive(Args)]
pub struct Labels {
    /// The agent, whose threads share BOT_GIT_PATH
    #[arg(long, value_name = "ID")]
    bot_id: Option<String>,
    /// The conversation, whose files outlive its sessions
    #[arg(long, value_name = "ID")]
    thread_id: Option<String>,
    /// The person on whose behalf the code runs
    #[arg(long, value_name = "ID")]
    user_id: Option<String>,
}

impl Labels {
    pub fn context(self) -> Option<Context> {
        let [bot_id, thread_id, user_id] = [self.bot_id, self.thread_id, self.user_id].map(Option::unwrap_or_default);
        Some(Context { bot_id, thread_id, user_id, ..Default::default() })
    }
}

#[derive(Args)]
pub struct Terms {
    /// The environment to run in [default: default]
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,
    #[command(flatten)]
    labels: Labels,
    /// End the sandbox when it has had no cell for this long [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    idle_timeout: Option<Duration>,
    /// End the sandbox at this age [default: the server's most, at first 24h]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    max_lifetime: Option<Duration>,
    /// Give the session this knowledge base's index; it can be repeated
    #[arg(long, value_name = "ID")]
    kb: Vec<String>,
}

impl Terms {
    pub const IDS: [&str; 7] = ["environment", "bot_id", "thread_id", "user_id", "idle_timeout", "max_lifetime", "kb"];

    pub fn request(self) -> CreateSessionRequest {
        CreateSessionRequest {
            environment: self.environment.unwrap_or_default(),
            context: self.labels.context(),
            idle_timeout: self.idle_timeout.map(Into::into),
            max_lifetime: self.max_lifetime.map(Into::into),
            knowledge_base_ids: self.kb,
            ..Default::default()
        }
    }
}

#[derive(Args)]
pub struct EachCell {
    /// When a cell fails, put the variables back as they were before it
    #[arg(long)]
    rollback: bool,
    /// Stop a cell after this long [default: never]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    timeout: Option<Duration>,
    /// Give the code this secret from the vault, as an environment variable in upper case; it can be repeated
    #[arg(long = "secret", value_name = "NAME", value_delimiter = ',')]
    secrets: Vec<String>,
    /// Import this knowledge-base file first, named as kb/KB_ID/FILE_NAME; it can be repeated
    #[arg(long = "kb-file", value_name = "PATH")]
    kb_files: Vec<String>,
    /// Import this attachment first; it can be repeated
    #[arg(long = "attachment", value_name = "ID")]
    attachments: Vec<String>,
}

impl EachCell {
    pub fn request(&self, session_id: &str, code: String) -> RunCellRequest {
        RunCellRequest {
            session_id: session_id.to_owned(),
            code,
            rollback_on_failure: self.rollback,
            deadline: self.timeout.map(Into::into),
            secrets: self.secrets.clone(),
            kb_files: self.kb_files.clone(),
            attachment_ids: self.attachments.clone(),
            ..Default::default()
        }
    }
}

#[derive(Args)]
pub struct Showing {
    /// Save the images that cells show in this folder [default: a new temporary one]
    #[arg(long, value_name = "FOLDER")]
    images: Option<PathBuf>,
}

impl Showing {
    pub fn screen(&self) -> Screen {
        Screen::new(Images::Saved(self.images.clone()))
    }
}
