//! Runs the operator's own programs, so that they cannot outlive their future, or this process even if it is killed.

use std::{
    ffi::OsString,
    io,
    os::unix::process::CommandExt,
    process::{Child, ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::unix::pipe,
};

use crate::{Error, error::OnPath, interpreter::Interpreter, transcript::Transcript, variables::Variables};

const TETHER: &str = include_str!("../python/tether.py");

/// Runs `command` to its end, and hands each line that it prints to `on_line`. `action` completes "cannot ...".
pub async fn run(
    action: &'static str,
    command: &[OsString],
    interpreter: &Interpreter,
    variables: &Variables,
    mut on_line: impl FnMut(&str),
) -> Result<(), Error> {
    let python = &interpreter.executable;
    let (group, output) = start(command, interpreter, variables).on("start", python)?;
    let (mut lines, mut transcript) = (BufReader::new(output).split(b'\n'), Transcript::default());
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = String::from_utf8_lossy(&line);
        on_line(&line);
        transcript.push(&line);
    }
    let status = group.wait().on("wait for", python)?;
    if status.success() { Ok(()) } else { Err(transcript.failure(action, status.to_string())) }
}

/// The tether and all that it has started.
struct Group(Child);

impl Group {
    /// The tether holds the output open, so once that has ended there is hardly a wait.
    fn wait(mut self) -> io::Result<ExitStatus> {
        // `wait` would close this first, and so kill the command.
        let _tether = self.0.stdin.take();
        self.0.wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // The tether would do this itself, but only after the command's folder had begun to be removed.
        if self.0.stdin.is_some() {
            kill_process_group(Pid::from_child(&self.0), Signal::KILL).ok();
            self.0.wait().ok();
        }
    }
}

fn start(
    command: &[OsString],
    interpreter: &Interpreter,
    variables: &Variables,
) -> io::Result<(Group, pipe::Receiver)> {
    let (reader, writer) = io::pipe()?;
    let child = variables
        .command(&interpreter.executable)
        .args(["-I", "-S", "-c", TETHER])
        .args(command)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    Ok((Group(child), pipe::Receiver::from_owned_fd(reader.into())?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::builds::Builds;

    fn python() -> (Interpreter, Variables) {
        let folder = tempfile::tempdir().unwrap();
        let variables = Variables::new(std::env::vars_os());
        let builds = Builds::open(folder.path()).unwrap();
        (Interpreter::find("python3".as_ref(), &variables, &builds).unwrap(), variables)
    }

    fn shell(script: &str) -> [OsString; 3] {
        ["sh", "-c", script].map(OsString::from)
    }

    #[tokio::test]
    async fn letting_go_or_dying_kills_the_command_and_what_it_started() {
        let (interpreter, variables) = python();
        let command = shell("(sleep 30; echo survived) & echo started; wait");
        // The kernel closes the tether's input for a process that dies.
        let die = |mut group: Group| {
            drop(group.0.stdin.take());
            assert!(!group.wait().unwrap().success());
        };
        for end in [drop, die] as [fn(Group); 2] {
            let (group, output) = start(&command, &interpreter, &variables).unwrap();
            let mut lines = BufReader::new(output).lines();
            assert_eq!(lines.next_line().await.unwrap().as_deref(), Some("started"));
            end(group);
            assert_eq!(lines.next_line().await.unwrap(), None);
        }
    }

    #[tokio::test]
    async fn a_failure_keeps_the_end_of_the_output() {
        let (interpreter, variables) = python();
        let command = shell("seq 50000; echo the reason >&2; exit 3");
        let message = run("count", &command, &interpreter, &variables, |_| ()).await.unwrap_err().to_string();
        assert!(message.starts_with("cannot count:") && message.ends_with("50000\nthe reason"), "{message}");
        assert!(!message.contains("\n1000\n"));
    }
}
