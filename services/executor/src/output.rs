//! Turns what a sandbox writes into events.

use std::time::Duration;

use bytes::BytesMut;
use coilpen_proto::{
    internal::{PathAlias, event::Event as Kind},
    v1::{Output, Stream},
};
use tokio::{net::unix::pipe, time::Instant};

use crate::{events::Events, notes::Notes};

const EVENT_BYTES: usize = 256 << 10;
/// What a pipe holds unless its writer enlarges it.
const READ_BYTES: usize = 64 << 10;
/// The most that a pipe can be enlarged to by default. The last drain reads no more, in case a writer is still dying.
const LARGEST_PIPE_BYTES: usize = 1 << 20;
/// Output is unbuffered, so each `print` is two writes. Waiting this long gathers them into one event.
const LINGER: Duration = Duration::from_millis(5);

/// One stream's bytes on their way into events.
struct Gatherer {
    stream: Stream,
    pending: BytesMut,
    room: u64,
    dropped: u64,
}

impl Gatherer {
    fn add(&mut self, bytes: &[u8]) {
        let kept = bytes.len().min(usize::try_from(self.room).unwrap_or(usize::MAX));
        self.pending.extend_from_slice(&bytes[..kept]);
        self.room -= kept as u64;
        self.dropped += (bytes.len() - kept) as u64;
    }

    /// Emits all that can be rewritten without seeing what follows.
    fn flush(&mut self, aliases: &[PathAlias], events: &Events) {
        loop {
            let length = safe_length(&self.pending[..self.pending.len().min(EVENT_BYTES)], aliases);
            if length == 0 {
                return;
            }
            self.emit(length, events);
        }
    }

    fn emit(&mut self, length: usize, events: &Events) {
        let data = self.pending.split_to(length).freeze();
        events.push(Kind::Output(Output { stream: self.stream.into(), data }));
    }
}

/// How much of `bytes` is left without an ending that may be the start of a UTF-8 character or of an alias's path. A
/// whole path is held back too, since the next byte decides whether its last name has ended.
fn safe_length(bytes: &[u8], aliases: &[PathAlias]) -> usize {
    let longest = aliases.iter().map(|alias| alias.path.len()).max().unwrap_or(0).max(3);
    // A path that continues another name is not rewritten, and would be if it were cut off from that name.
    let continues_a_name = |before: &[u8]| match before {
        [.., b'\\', _] | [] => false,
        [.., last] => last.is_ascii_alphanumeric() || b"_-.~+@".contains(last),
    };
    let unfinished = |(before, tail): (&[u8], &[u8])| {
        aliases.iter().any(|alias| alias.path.as_bytes().starts_with(tail)) && !continues_a_name(before)
            || str::from_utf8(tail).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    let starts = bytes.len().saturating_sub(longest)..bytes.len();
    starts.into_iter().find(|&start| unfinished(bytes.split_at(start))).unwrap_or(bytes.len())
}

/// Follows a sandbox's two pipes.
pub(crate) struct Pump<'a> {
    pipes: [Option<pipe::Receiver>; 2],
    gatherers: [Gatherer; 2],
    aliases: &'a [PathAlias],
    events: &'a Events,
    buffer: Vec<u8>,
    flush_at: Option<Instant>,
}

impl<'a> Pump<'a> {
    pub fn new(pipes: [pipe::Receiver; 2], spill_bytes: u64, aliases: &'a [PathAlias], notes: &'a Notes) -> Self {
        let events = &notes.events;
        let gatherer = |stream| Gatherer { stream, pending: BytesMut::new(), room: spill_bytes, dropped: 0 };
        let gatherers = [Stream::Stdout, Stream::Stderr].map(gatherer);
        Self { pipes: pipes.map(Some), gatherers, aliases, events, buffer: vec![0; READ_BYTES], flush_at: None }
    }

    /// Never returns. It can be dropped at any point without losing a byte.
    pub async fn run(&mut self) -> std::convert::Infallible {
        async fn readable(pipe: &Option<pipe::Receiver>) -> Option<()> {
            pipe.as_ref()?.readable().await.ok()
        }
        loop {
            let deadline = self.flush_at;
            let index = tokio::select! {
                Some(()) = readable(&self.pipes[0]) => 0,
                Some(()) = readable(&self.pipes[1]) => 1,
                () = async { tokio::time::sleep_until(deadline.unwrap_or_else(Instant::now)).await }, if deadline.is_some() => {
                    self.flush_at = None;
                    self.gatherers.iter_mut().for_each(|gatherer| gatherer.flush(self.aliases, self.events));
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
        if self.gatherers[index].pending.len() >= EVENT_BYTES {
            self.gatherers[index].flush(self.aliases, self.events);
        }
        if self.flush_at.is_none() && !self.gatherers[index].pending.is_empty() {
            self.flush_at = Some(Instant::now() + LINGER);
        }
    }

    /// Emits the rest, once the sandbox has been killed. Returns the bytes dropped from each stream.
    pub fn finish(mut self) -> [u64; 2] {
        for index in 0..2 {
            let pipe = self.pipes[index].take();
            let mut drained = 0;
            // Straight from the kernel: the runtime may not have heard yet that the pipe is readable.
            while let Some(Ok(count @ 1..)) = pipe.as_ref().map(|pipe| rustix::io::read(pipe, &mut self.buffer[..])) {
                self.accept(index, count);
                drained += count;
                if drained >= LARGEST_PIPE_BYTES {
                    break;
                }
            }
            let gatherer = &mut self.gatherers[index];
            gatherer.flush(self.aliases, self.events);
            if !gatherer.pending.is_empty() {
                gatherer.emit(gatherer.pending.len(), self.events);
            }
        }
        self.gatherers.map(|gatherer| gatherer.dropped)
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    fn aliases() -> Vec<PathAlias> {
        vec![PathAlias { path: "/coilpen/scratch".into(), shorthand: "BOT_SCRATCH_PATH".into() }]
    }

    #[tokio::test]
    async fn however_the_writes_fall_no_event_splits_a_character_or_a_path_and_nothing_is_lost() {
        let text = "né /coilpen/scratch/a 日本語 /coil 🦀 /coilpen/scratch\n".repeat(20);
        let mut random = StdRng::seed_from_u64(7);
        for _ in 0..50 {
            let events = Events::default();
            let mut gatherer = Gatherer { stream: Stream::Stdout, pending: BytesMut::new(), room: 1 << 20, dropped: 0 };
            let mut rest = text.as_bytes();
            while !rest.is_empty() {
                gatherer.add(rest.split_off(..random.random_range(1..=rest.len().min(9))).unwrap());
                gatherer.flush(&aliases(), &events);
            }
            let pieces = events.after(0).await.unwrap().into_iter().map(|event| match event.event {
                Some(Kind::Output(output)) => String::from_utf8(output.data.to_vec()).unwrap(),
                other => panic!("{other:?}"),
            });
            let pieces: Vec<_> = pieces.collect();
            assert_eq!(pieces.concat(), text);
            assert_eq!(pieces.iter().map(|piece| piece.matches("/coilpen/scratch").count()).sum::<usize>(), 40);
        }
    }

    #[test]
    fn a_path_is_not_cut_off_from_the_name_that_it_continues() {
        assert_eq!(safe_length(b"/backup/coilpen/scratch", &aliases()), 23);
        assert_eq!(safe_length(b"backup: /coilpen/scratch", &aliases()), 8);
    }

    #[test]
    fn invalid_utf8_is_not_held_back() {
        assert_eq!(safe_length(b"M\xe1laga \xff", &aliases()), 8);
        assert_eq!(safe_length(b"ok \xe6\x97", &aliases()), 3);
    }

    #[test]
    fn bytes_past_the_spill_limit_are_counted_and_dropped() {
        let mut gatherer = Gatherer { stream: Stream::Stdout, pending: BytesMut::new(), room: 5, dropped: 0 };
        gatherer.add(b"abc");
        gatherer.add(b"defg");
        gatherer.add(b"h");
        assert_eq!((&gatherer.pending[..], gatherer.dropped), (&b"abcde"[..], 3));
    }
}
