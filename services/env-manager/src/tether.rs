//! Runs programs that cannot outlive this process, even if it is killed.

use std::{
    collections::VecDeque,
    ffi::OsString,
    io::{self, BufRead, BufReader, PipeReader},
    os::unix::process::CommandExt,
    process::{Child, Stdio},
};

use crate::{Error, error::OnPath, interpreter::Interpreter, variables::Variables};

const TETHER: &str = include_str!("../python/tether.py");

/// How much of a program's output is kept. A failure's becomes a gRPC status, which must fit in a header.
const KEPT_BYTES: usize = 2000;

/// Runs `command` to its end, and hands each line that it prints to `on_line`. `action` completes "cannot ...".
pub fn run(
    action: &'static str,
    command: &[OsString],
    interpreter: &Interpreter,
    variables: &Variables,
    mut on_line: impl FnMut(&str),
) -> Result<(), Error> {
    let python = &interpreter.executable;
    let (mut child, output) = start(command, interpreter, variables).on("start", python)?;
    // `wait` would close this first, and so kill the command.
    let _tether = child.stdin.take();
    let mut tail = VecDeque::new();
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        on_line(&String::from_utf8_lossy(&line));
        tail.extend(line);
        tail.push_back(b'\n');
        tail.drain(..tail.len().saturating_sub(KEPT_BYTES));
    }
    let status = child.wait().on("wait for", python)?;
    if status.success() {
        return Ok(());
    }
    let output = String::from_utf8_lossy(tail.make_contiguous()).trim_end().to_owned();
    Err(Error::Program { action, output: if output.is_empty() { status.to_string() } else { output } })
}

fn start(command: &[OsString], interpreter: &Interpreter, variables: &Variables) -> io::Result<(Child, PipeReader)> {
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
    Ok((child, reader))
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

    #[test]
    fn letting_go_kills_the_command_and_what_it_started() {
        let (interpreter, variables) = python();
        let command = shell("(sleep 30; echo survived) & echo started; wait");
        let (mut child, output) = start(&command, &interpreter, &variables).unwrap();
        let mut lines = BufReader::new(output).lines().map(Result::unwrap);
        assert_eq!(lines.next().as_deref(), Some("started"));
        drop(child.stdin.take());
        assert_eq!(lines.next(), None);
        assert!(!child.wait().unwrap().success());
    }

    #[test]
    fn a_failure_keeps_the_end_of_the_output() {
        let (interpreter, variables) = python();
        let command = shell("seq 5000; echo the reason >&2; exit 3");
        let message = run("count", &command, &interpreter, &variables, |_| ()).unwrap_err().to_string();
        assert!(message.starts_with("cannot count:") && message.ends_with("5000\nthe reason"), "{message}");
        assert!(message.len() < KEPT_BYTES + 20);
    }
}
