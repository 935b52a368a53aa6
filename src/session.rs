//! `coilpen session`, and the parts of it that `coilpen shell` and notebooks are made of.

pub mod cell;
mod control;
mod export;
mod manage;
pub mod options;
mod run;
pub mod screen;

use std::{process::ExitCode, time::Duration};

use anyhow::anyhow;
use clap::{Args, Subcommand};
use coilpen_proto::v1::{CreateSessionRequest, DeleteSessionRequest, GetSessionRequest, Session, Stream};
use serde::Serialize;

use crate::{
    EXIT_USAGE,
    admin::{self, Call, answer},
    fail,
    run::{
        client::{Client, retry},
        console::Console,
        exit, on_a_server,
    },
    say,
    services::AllInOneSettings,
    settings,
};

const DELETE_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Subcommand)]
pub enum SessionCommand {
    /// Make a session, and print its id
    Create(Live<manage::Create>),
    /// List the sessions, newest first
    List(Call<manage::List>),
    /// Show a session and its sandbox
    Get(Call<manage::Get>),
    /// End a session and its cells
    Delete(Call<manage::Delete>),
    /// Run a cell; variables last from one command to the next only on a running server
    Run(Live<run::Run>),
    /// Wait until a session is idle, and print output that came late (needs a running server)
    Wait(Live<run::Wait>),
    /// Raise KeyboardInterrupt in the running cell (needs a running server)
    Interrupt(Live<control::Interrupt>),
    /// Clear the variables and keep the files (needs a running server)
    Restart(Live<control::Restart>),
    /// Write a session's cells and outputs as an .ipynb notebook
    Export(Call<export::Export>),
}

impl SessionCommand {
    pub fn main(self) -> ExitCode {
        match self {
            Self::Create(live) => live.action.main(live.target),
            Self::List(call) => admin::main(call),
            Self::Get(call) => admin::main(call),
            Self::Delete(call) => admin::main(call),
            Self::Run(live) => live.action.main(live.target),
            Self::Wait(live) => live.action.main(live.target),
            Self::Interrupt(live) => live.action.main(live.target),
            Self::Restart(live) => live.action.main(live.target),
            Self::Export(call) => admin::main(call),
        }
    }
}

/// A command about a sandbox, to which it matters whether the server outlives it.
#[derive(Args)]
pub struct Live<A: Args> {
    #[command(flatten)]
    action: A,
    #[command(flatten)]
    target: Target,
}

#[derive(Args)]
struct Target {
    /// Print the answer as one JSON object, and nothing before
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: settings::Client,
    #[command(flatten)]
    services: AllInOneSettings,
}

const HOW_TO_SERVE: &str = "start `coilpen serve`, and pass --server or set COILPEN_SERVER";

impl Target {
    fn warn_if_embedded(&self) {
        if self.client.server.is_none() {
            say(format_args!("with no server, only the files outlast this command; to keep variables, {HOW_TO_SERVE}"));
        }
    }

    /// For work that has nothing to do on a server that has only just started.
    fn on_a_running_server(self, work: impl AsyncFnOnce(&Client) -> anyhow::Result<u8>) -> ExitCode {
        if self.client.server.is_none() {
            return fail(&anyhow!("a sandbox lives only as long as its server, so {HOW_TO_SERVE}"), EXIT_USAGE);
        }
        self.until_signalled(work)
    }

    fn until_signalled(self, work: impl AsyncFnOnce(&Client) -> anyhow::Result<u8>) -> ExitCode {
        on_a_server(&self.client, self.services, async |client, signals| {
            tokio::select! {
                code = work(client) => code,
                () = signals.next() => Ok(exit::CANCELLED),
            }
        })
    }
}

async fn print(json: bool, answer: &impl Serialize, text: &str) -> anyhow::Result<()> {
    Console::new().line(Stream::Stdout, &if json { serde_json::to_string(answer)? } else { text.to_owned() }).await
}

pub async fn create(client: &Client, request: CreateSessionRequest) -> anyhow::Result<Session> {
    let request = CreateSessionRequest { request_id: uuid::Uuid::new_v4().to_string(), ..request };
    let created = retry(async || client.sessions().create_session(client.authorize(request.clone())).await).await?;
    Ok(created.into_inner().session.unwrap_or_default())
}

pub async fn get(client: &Client, session_id: String) -> anyhow::Result<Session> {
    let found = answer(client.sessions().get_session(client.authorize(GetSessionRequest { session_id })).await)?;
    Ok(found.session.unwrap_or_default())
}

/// Deletes a session that was made for one command. That command's outcome stands if this fails.
pub async fn discard(client: &Client, session: &Session) {
    let request = DeleteSessionRequest { session_id: session.id.clone() };
    let deleting = retry(async || client.sessions().delete_session(client.authorize(request.clone())).await);
    if !matches!(tokio::time::timeout(DELETE_PATIENCE, deleting).await, Ok(Ok(_))) {
        say(format_args!("the session may be left over; `coilpen session delete {}` removes it", session.id));
    }
}
