//! Standard output and standard error, as the code and the report share them.

use std::{fmt, io};

use anyhow::Context;
use coilpen_proto::v1::Stream;
use tokio::io::{AsyncWrite, AsyncWriteExt};

/// The reader has gone, as `head` does once it has its lines.
#[derive(Debug)]
pub struct Closed;

impl fmt::Display for Closed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the output was closed")
    }
}

impl std::error::Error for Closed {}

/// Writes are asynchronous so that Ctrl-C is noticed while a slow reader holds one up.
pub struct Console {
    stdout: Outlet,
    stderr: Outlet,
}

struct Outlet {
    writer: Box<dyn AsyncWrite + Unpin>,
    in_mid_line: bool,
}

impl Console {
    pub fn new() -> Self {
        Self {
            stdout: Outlet { writer: Box::new(tokio::io::stdout()), in_mid_line: false },
            stderr: Outlet { writer: Box::new(tokio::io::stderr()), in_mid_line: false },
        }
    }

    pub async fn write(&mut self, stream: Stream, bytes: &[u8]) -> anyhow::Result<()> {
        match self.outlet(stream).write(bytes).await {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Closed.into()),
            written => written.context("cannot write the output"),
        }
    }

    /// Writes text on lines of its own, even if the code left its last line open.
    pub async fn line(&mut self, stream: Stream, text: &str) -> anyhow::Result<()> {
        let lead = if self.outlet(stream).in_mid_line { "\n" } else { "" };
        self.write(stream, format!("{lead}{}\n", text.trim_end_matches('\n')).as_bytes()).await
    }

    /// Ends the lines that the code left open, so that a prompt starts on one of its own.
    pub async fn end_lines(&mut self) -> anyhow::Result<()> {
        for stream in [Stream::Stdout, Stream::Stderr] {
            if self.outlet(stream).in_mid_line {
                self.write(stream, b"\n").await?;
            }
        }
        Ok(())
    }

    fn outlet(&mut self, stream: Stream) -> &mut Outlet {
        if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr }
    }
}

impl Outlet {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.in_mid_line = bytes.last().map_or(self.in_mid_line, |&last| last != b'\n');
        self.writer.write_all(bytes).await?;
        self.writer.flush().await
    }
}
