//! One stream's bytes on their way into events: masked, then held to the spill limit, then cut where that is safe.

use bytes::BytesMut;
use coilpen_proto::{
    internal::{PathAlias, event::Event as Kind},
    v1::{Output, Stream},
};

use crate::{
    events::Events,
    masking::{Masker, StreamMasker},
};

const EVENT_BYTES: usize = 256 << 10;

pub(crate) struct Gatherer {
    stream: Stream,
    masker: Option<StreamMasker>,
    pending: BytesMut,
    room: u64,
    dropped: u64,
}

impl Gatherer {
    pub fn new(stream: Stream, spill_bytes: u64, masker: &Masker) -> Self {
        Self { stream, masker: masker.stream(), pending: BytesMut::new(), room: spill_bytes, dropped: 0 }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        // What is only counted need not be searched.
        match self.masker.as_mut().filter(|_| self.room > 0).map(|masker| masker.push(bytes)) {
            Some(masked) => self.keep(&masked),
            None => self.keep(bytes),
        }
    }

    /// Whether a flush would find nothing.
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Whether it has enough for the largest event.
    pub fn is_full(&self) -> bool {
        self.pending.len() >= EVENT_BYTES
    }

    /// Emits all that can be masked and rewritten without seeing what follows.
    pub fn flush(&mut self, aliases: &[PathAlias], events: &Events) {
        loop {
            let length = safe_length(&self.pending[..self.pending.len().min(EVENT_BYTES)], aliases);
            if length == 0 {
                return;
            }
            self.emit(length, events);
        }
    }

    /// Emits the rest, and returns how many bytes were past the spill limit.
    pub fn finish(mut self, aliases: &[PathAlias], events: &Events) -> u64 {
        if let Some(masker) = self.masker.take() {
            self.keep(&masker.finish());
        }
        self.flush(aliases, events);
        if !self.is_empty() {
            self.emit(self.pending.len(), events);
        }
        self.dropped
    }

    fn keep(&mut self, bytes: &[u8]) {
        let kept = bytes.len().min(usize::try_from(self.room).unwrap_or(usize::MAX));
        self.pending.extend_from_slice(&bytes[..kept]);
        self.room -= kept as u64;
        self.dropped += (bytes.len() - kept) as u64;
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

#[cfg(test)]
mod tests {
    use coilpen_proto::internal::Secret;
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
            let mut gatherer = Gatherer::new(Stream::Stdout, 1 << 20, &Masker::default());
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
        let mut gatherer = Gatherer::new(Stream::Stdout, 5, &Masker::default());
        gatherer.add(b"abc");
        gatherer.add(b"defg");
        gatherer.add(b"h");
        assert_eq!((&gatherer.pending[..], gatherer.dropped), (&b"abcde"[..], 3));
    }

    #[test]
    fn the_spill_limit_cuts_what_is_masked_already() {
        let masker = Masker::new(&[Secret { name: String::new(), value: "tangerine-42".into() }]);
        let mut gatherer = Gatherer::new(Stream::Stdout, 10, &masker);
        gatherer.add(b"key tangerine-");
        gatherer.add(b"42 and more!");
        assert_eq!((&gatherer.pending[..], gatherer.dropped), (&b"key *** an"[..], 7));
    }
}
