//! `coilpen shell`: a prompt whose entries are the cells of a session.

mod blocks;
mod input;

use std::{path::PathBuf, process::ExitCode};

use coilpen_proto::v1::{Session, execution_event::Event};
use input::Input;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    EXIT_USAGE, describe, fail,
    run::{
        client::{CallError, Client},
        exit,
        inputs::Uploads,
        on_a_server,
    },
    say,
    services::AllInOneSettings,
    session::{
        self,
        cell::{self, Force},
        options::{EachCell, Showing, Terms},
        screen::Screen,
    },
    settings,
    signals::StopSignals,
};

#[derive(clap::Args)]
pub struct Args {
    /// Join this session, and leave it standing [default: a new one, which is deleted on leaving]
    #[arg(long, value_name = "ID", conflicts_with_all = Terms::IDS)]
    session: Option<String>,
    /// Leave the new session standing, to join or export later
    #[arg(long)]
    keep: bool,
    /// Put this file or folder in the session's working folder first; it can be repeated
    #[arg(long = "file", value_name = "PATH")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    each_cell: EachCell,
    #[command(flatten)]
    showing: Showing,
    #[command(flatten)]
    client: settings::Client,
    #[command(flatten)]
    services: AllInOneSettings,
}

pub fn main(args: Args) -> ExitCode {
    let uploads = match Uploads::of(&args.inputs) {
        Ok(uploads) => uploads,
        Err(error) => return fail(&error, EXIT_USAGE),
    };
    let is_embedded = args.client.server.is_none();
    on_a_server(&args.client, args.services, async |client, signals| {
        let (mut terminate, mut hang_up) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
        let is_joined = args.session.is_some();
        let opening = async {
            match args.session {
                Some(id) => session::get(client, id).await,
                None => session::create(client, args.terms.request()).await,
            }
        };
        let session = tokio::select! {
            session = opening => session?,
            () = signals.next() => return Ok(exit::CANCELLED),
        };
        let mut screen = args.showing.screen();
        screen.expects_variables = is_joined;
        let work = async {
            tokio::select! {
                sent = uploads.send(client, session.context.as_ref()) => sent?,
                () = signals.next() => return Ok(exit::CANCELLED),
            }
            converse(client, &session, &args.each_cell, screen, signals).await
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            _ = terminate.recv() => Ok(exit::CANCELLED),
            _ = hang_up.recv() => Ok(exit::CANCELLED),
        };
        if args.keep {
            let what =
                if is_embedded { ", with its files and cells; only a running server keeps variables" } else { "" };
            say(format_args!("kept session {}{what}", session.id));
        } else if !is_joined {
            session::discard(client, &session).await;
        }
        outcome
    })
}

/// Piped input gives the exit code of its first cell that failed. A person has seen the failures, and gets 0.
async fn converse(
    client: &Client,
    session: &Session,
    each_cell: &EachCell,
    mut screen: Screen,
    signals: &mut StopSignals,
) -> anyhow::Result<u8> {
    let (mut input, mut first_failure) = (Input::open()?, 0);
    let is_typed = input.is_typed();
    if is_typed {
        say(format_args!("session {}. An empty line ends a block, Ctrl-C interrupts, Ctrl-D leaves.", session.id));
    }
    loop {
        let entry = tokio::select! {
            entry = input.next() => entry?,
            () = signals.next(), if !is_typed => return Ok(exit::CANCELLED),
        };
        let Some(code) = entry.filter(|code| !matches!(code.trim(), "exit" | "exit()" | "quit" | "quit()")) else {
            return Ok(first_failure);
        };
        if is_typed {
            // A Ctrl-C that came too late for the last cell is not for this one.
            *signals = StopSignals::catch()?;
        }
        let take = async |event: &Event| screen.show(event).await;
        match cell::run(client, each_cell.request(&session.id, code), signals, Force::Interrupt, take).await {
            // Leaving would cost the variables, and the next cell may fare better.
            Err(error) if is_typed && error.is::<CallError>() => say(describe(&error)),
            Err(error) => return Err(error),
            Ok(_) if is_typed => {}
            Ok(ending) if ending.was_signalled => return Ok(exit::CANCELLED),
            Ok(ending) if first_failure == 0 => {
                first_failure = ending.execution.as_ref().map_or(0, exit::for_execution)
            }
            Ok(_) => {}
        }
    }
}
