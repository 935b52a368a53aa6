//! Turns what a sandbox writes into events.

mod gatherer;

use std::time::Duration;

use coilpen_proto::{internal::PathAlias, v1::Stream};
pub(crate) use gatherer::Gatherer;
use tokio::{net::unix::pipe, time::Instant};

use crate::{events::Events, notes::Notes};

/// What a pipe holds unless its writer enlarges it.
const READ_BYTES: usize = 64 << 10;
/// The most that a pipe can be enlarged to by default. The last drain reads no more, in case a writer is still dying.
const LARGEST_PIPE_BYTES: usize = 1 << 20;
/// Output is unbuffered, so each `print` is two writes. Waiting this long gathers them into one event.
const LINGER: Duration = Duration::from_millis(5);

/// Follows a sandbox's two pipes.
pub(crate) struct Pump<'a> {
    pipes: [Option<&'a pipe::Receiver>; 2],
    gatherers: [Gatherer; 2],
    aliases: &'a [PathAlias],
    events: &'a Events,
    buffer: Vec<u8>,
    flush_at: Option<Instant>,
}

impl<'a> Pump<'a> {
    pub fn new(pipes: &'a [pipe::Receiver; 2], spill_bytes: u64, aliases: &'a [PathAlias], notes: &'a Notes) -> Self {
        let events = &notes.events;
        let gatherer = |stream| Gatherer::new(stream, spill_bytes, &notes.masker);
        let gatherers = [Stream::Stdout, Stream::Stderr].map(gatherer);
        Self {
            pipes: pipes.each_ref().map(Some),
            gatherers,
            aliases,
            events,
            buffer: vec![0; READ_BYTES],
            flush_at: None,
        }
    }

    /// Never returns. It can be dropped at any point without losing a byte.
    pub async fn run(&mut self) -> std::convert::Infallible {
        async fn readable(pipe: &Option<&pipe::Receiver>) -> Option<()> {
            pipe.as_ref()?.readable().await.ok()
        }
        loop {
            let deadline = self.flush_at;
            let index = tokio::select! {
                Some(()) = readable(&self.pipes[0]) => 0,
                Some(()) = readable(&self.pipes[1]) => 1,
                () = async { tokio::time::sleep_until(deadline.unwrap_or_else(Instant::now)).await }, if deadline.is_some() => {
                    self.flush();
                    continue;
                }
                else => std::future::pending().await,
            };
            match self.pipes[index].as_ref().map(|pipe| pipe.try_read(&mut self.buffer)) {
                Some(Ok(count @ 1..)) => self.accept(index, count),
                Some(Err(error)) if error.kind() == std::io::ErrorKind::WouldBlock => {}
                _ => self.pipes[index] = None,
            }
            // Waiting for readiness never yields by itself, and a flood must not hold off the timeout.
            tokio::task::coop::consume_budget().await;
        }
    }

    fn accept(&mut self, index: usize, count: usize) {
        self.gatherers[index].add(&self.buffer[..count]);
        if self.gatherers[index].is_full() {
            self.gatherers[index].flush(self.aliases, self.events);
        }
        if self.flush_at.is_none() && !self.gatherers[index].is_empty() {
            self.flush_at = Some(Instant::now() + LINGER);
        }
    }

    fn flush(&mut self) {
        self.flush_at = None;
        self.gatherers.iter_mut().for_each(|gatherer| gatherer.flush(self.aliases, self.events));
    }

    /// Emits what was read from the pipes before this pump had them.
    pub fn add(&mut self, earlier: [Vec<u8>; 2]) {
        self.gatherers.iter_mut().zip(earlier).for_each(|(gatherer, bytes)| gatherer.add(&bytes));
        self.flush();
    }

    /// Emits what has been written so far, so that the next event comes after it.
    pub fn catch_up(&mut self) {
        for index in 0..2 {
            let (pipe, mut drained) = (self.pipes[index], 0);
            // Straight from the kernel: the runtime may not have heard yet that the pipe is readable.
            while let Some(Ok(count @ 1..)) = pipe.map(|pipe| rustix::io::read(pipe, &mut self.buffer[..])) {
                self.accept(index, count);
                drained += count;
                if drained >= LARGEST_PIPE_BYTES {
                    break;
                }
            }
        }
        self.flush();
    }

    /// Emits the rest, once the code has ended. Returns the bytes dropped from each stream.
    pub fn finish(mut self) -> [u64; 2] {
        self.catch_up();
        self.gatherers.map(|gatherer| gatherer.finish(self.aliases, self.events))
    }
}
