//! The one way out for whatever code produced: executions, events, spills and results.
//!
//! Nothing else hands such things to a caller, so a rule about when they may be shown belongs here. There is one:
//! output that is to be judged is held until the judge has allowed it.

use std::ops::Range;

use bytes::{Bytes, BytesMut};
use coilpen_proto::{
    internal::{self, event::Event},
    time,
    v1::{self, execution_event::Event as Public},
};
use coilpen_store::{BatchQuery, Content, Holding, Record, Store, StoreError, Stream};
use sha2::{Digest, Sha256};

use crate::{
    present::{self, Excerpts, Part, Paths, Shown},
    stored::{self, Ending},
};

pub(crate) struct Release {
    store: Store,
}

impl Release {
    pub(crate) fn new(store: Store) -> Self {
        Self { store }
    }

    /// A finished execution, from what its collector has just stored and still holds.
    pub(crate) fn collected(&self, record: &Record, paths: &Paths, output: Excerpts, ending: Ending) -> v1::Execution {
        if ending.annex.withheld.is_some() {
            return without_output(record, Some(ending));
        }
        present::execution(record, paths, output, Some(ending))
    }

    /// An execution as far as `record` has it.
    pub(crate) async fn execution(&self, record: &Record) -> Result<v1::Execution, StoreError> {
        self.execution_after(record, 0).await
    }

    /// The same, and if it is a cell, with only the output that follows the event `after`.
    pub(crate) async fn execution_after(&self, record: &Record, after: i64) -> Result<v1::Execution, StoreError> {
        if is_held(record)? {
            let shown = without_output(record, self.ending(record).await?);
            // Until the verdict, the caller has had none of the events.
            return Ok(if record.is_finished() { shown } else { v1::Execution { last_sequence: after, ..shown } });
        }
        let paths = paths_of(record)?;
        let output = match record.session {
            Some(_) => self.output_in_order(record, after, &paths).await?,
            None => self.output(record, &paths).await?,
        };
        Ok(present::execution(record, &paths, output, self.ending(record).await?))
    }

    /// Reads no more of each stream than is shown.
    async fn output(&self, record: &Record, paths: &Paths) -> Result<Excerpts, StoreError> {
        let mut output = Excerpts::default();
        for stream in [Stream::Stdout, Stream::Stderr] {
            let mut chunks = self.chunks(record, stream, 0);
            while !output.is_cut(stream)
                && let Some(chunk) = chunks.next().await?
            {
                output.push(stream, &chunk, paths);
            }
        }
        self.notes(record).await?.iter().for_each(|note| output.take(note, paths));
        Ok(output)
    }

    async fn output_in_order(&self, record: &Record, after: i64, paths: &Paths) -> Result<Excerpts, StoreError> {
        let mut output = Excerpts::default();
        let mut stored = self.scan(record, BatchQuery { after_sequence: after, holding: Holding::Anything });
        while let Some((_, batch)) = stored.next_batch().await? {
            batch.events.iter().filter(|event| event.sequence > after).for_each(|event| output.take(event, paths));
        }
        Ok(output)
    }

    /// An execution as a listing shows it.
    pub(crate) fn summary(&self, record: &Record) -> Result<v1::Execution, StoreError> {
        let shown =
            v1::Execution { output_withheld: is_held(record)?, ..stored::decode(record.progress.outcome.clone())? };
        Ok(present::summary(record, shown))
    }

    /// At least the first `most` bytes of a stream, if it has so many. They must reach no caller.
    pub(crate) async fn for_the_judge(
        &self,
        record: &Record,
        stream: Stream,
        most: usize,
    ) -> Result<Vec<u8>, StoreError> {
        let (mut bytes, mut chunks) = (Vec::new(), self.chunks(record, stream, 0));
        while bytes.len() < most
            && let Some(chunk) = chunks.next().await?
        {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    /// The digest of a stream so far. It must reach no caller while the output is held.
    pub(crate) async fn digest(&self, record: &Record, stream: Stream) -> Result<Sha256, StoreError> {
        let (mut digest, mut chunks) = (Sha256::new(), self.chunks(record, stream, 0));
        while let Some(chunk) = chunks.next().await? {
            digest.update(&chunk);
            tokio::task::yield_now().await;
        }
        Ok(digest)
    }

    /// The events that the execution lists, as they are stored.
    pub(crate) async fn notes(&self, record: &Record) -> Result<Vec<internal::Event>, StoreError> {
        let (mut notes, mut scan) =
            (Vec::new(), self.scan(record, BatchQuery { after_sequence: 0, holding: Holding::Notes }));
        while notes.len() < record.progress.notes as usize
            && let Some((_, batch)) = scan.next_batch().await?
        {
            notes.extend(batch.events.into_iter().filter(|event| event.event.as_ref().is_some_and(stored::is_note)));
        }
        Ok(notes)
    }

    /// The events that `record` counts, from the one after `after`.
    pub(crate) fn events<'a>(&'a self, record: &'a Record, after: Option<i64>) -> Result<Events<'a>, StoreError> {
        let stored = self.scan(record, BatchQuery { after_sequence: after.unwrap_or(0), holding: Holding::Anything });
        Ok(Events { release: self, paths: paths_of(record)?, held: is_held(record)?, after, stored })
    }

    /// One of an execution's contents, if it has that one.
    pub(crate) async fn content<'a>(&'a self, record: &'a Record, part: Part) -> Result<Option<Held<'a>>, StoreError> {
        let held = |size, source| Held { release: self, record, size, source };
        Ok(match part {
            Part::Code => Some(held(record.code_bytes, Source::Whole(self.store.code(record).await?))),
            _ if is_held(record)? => None,
            Part::Stdout => Some(held(record.progress.stdout_bytes, Source::Spill(Stream::Stdout))),
            Part::Stderr => Some(held(record.progress.stderr_bytes, Source::Spill(Stream::Stderr))),
            Part::Display { sequence, index } => {
                let query = BatchQuery { after_sequence: sequence - 1, holding: Holding::Notes };
                let events = self.scan(record, query).next_batch().await?.map(|(_, batch)| batch.events);
                match events.into_iter().flatten().find(|event| event.sequence == sequence).and_then(|it| it.event) {
                    Some(Event::Display(display)) => (display.parts.into_iter().nth(index))
                        .map(|part| held(part.data.len() as i64, Source::Whole(Content::Inline(part.data)))),
                    _ => None,
                }
            }
            Part::Result | Part::Variables => {
                let annex = self.ending(record).await?.map(|ending| ending.annex).unwrap_or_default();
                let json = if part == Part::Result { annex.result } else { annex.variables };
                json.map(|json| {
                    let key = json.rewritten_blob.unwrap_or(json.exact_blob);
                    held(json.shown_bytes, Source::Whole(Content::Blob(key.into())))
                })
            }
        })
    }

    async fn ending(&self, record: &Record) -> Result<Option<Ending>, StoreError> {
        if !record.is_finished() {
            return Ok(None);
        }
        let query = BatchQuery { after_sequence: record.progress.last_sequence - 1, holding: Holding::Anything };
        let last = self.scan(record, query).next_batch().await?;
        let ending = last.and_then(|(_, batch)| batch.into_ending());
        ending.map(Some).ok_or_else(|| StoreError::Unreadable("a finished execution with no last event".into()))
    }

    fn scan<'a>(&'a self, record: &'a Record, query: BatchQuery) -> Scan<'a> {
        Scan { store: &self.store, record, query, rows: Vec::new().into_iter(), events: Vec::new().into_iter() }
    }

    fn chunks<'a>(&'a self, record: &'a Record, stream: Stream, from: i64) -> Chunks<'a> {
        let stored = self.scan(record, BatchQuery { after_sequence: 0, holding: Holding::Output(stream, from) });
        Chunks { stored, stream, from, offset: 0 }
    }
}

/// Whether the judge has yet to rule on the output, or has ruled against it. A verdict is stored with the last event.
pub(crate) fn is_held(record: &Record) -> Result<bool, StoreError> {
    let started: internal::Started = stored::decode(record.progress.started.clone())?;
    let outcome = || stored::decode::<v1::Execution>(record.progress.outcome.clone());
    Ok(started.judge_output && (!record.is_finished() || outcome()?.output_withheld))
}

fn without_output(record: &Record, ending: Option<Ending>) -> v1::Execution {
    let shown = present::execution(record, &Paths::default(), Excerpts::default(), ending);
    v1::Execution { stdout_info: None, stderr_info: None, output_withheld: true, ..shown }
}

pub(crate) fn paths_of(record: &Record) -> Result<Paths, StoreError> {
    let started: internal::Started = stored::decode(record.progress.started.clone())?;
    Ok(Paths::new(&started.path_aliases))
}

/// Walks stored batches, holding one at a time.
struct Scan<'a> {
    store: &'a Store,
    record: &'a Record,
    query: BatchQuery,
    rows: std::vec::IntoIter<coilpen_store::Batch>,
    /// What its user has yet to take from the last batch.
    events: std::vec::IntoIter<internal::Event>,
}

impl Scan<'_> {
    async fn next_batch(&mut self) -> Result<Option<(coilpen_store::Batch, stored::Batch)>, StoreError> {
        if self.rows.len() == 0 && self.query.after_sequence < self.record.progress.last_sequence {
            self.rows = self.store.batches(self.record, self.query).await?.into_iter();
        }
        let Some(row) = self.rows.next() else { return Ok(None) };
        self.query.after_sequence = row.last_sequence;
        let batch = stored::decode(self.store.read(&row.events).await?)?;
        Ok(Some((row, batch)))
    }
}

/// The exact bytes of one stream from an offset on, in the pieces that were stored.
struct Chunks<'a> {
    stored: Scan<'a>,
    stream: Stream,
    from: i64,
    offset: i64,
}

impl Chunks<'_> {
    async fn next(&mut self) -> Result<Option<Bytes>, StoreError> {
        loop {
            for event in self.stored.events.by_ref() {
                let Some(Event::Output(output)) = event.event else { continue };
                if present::stream_of(&output) != self.stream {
                    continue;
                }
                let unwanted = usize::try_from(self.from - self.offset).unwrap_or(0);
                self.offset += output.data.len() as i64;
                if unwanted < output.data.len() {
                    return Ok(Some(output.data.slice(unwanted..)));
                }
            }
            let Some((row, batch)) = self.stored.next_batch().await? else { return Ok(None) };
            self.offset = if self.stream == Stream::Stdout { row.stdout_start } else { row.stderr_start };
            self.stored.events = batch.events.into_iter();
        }
    }
}

/// Public events, read from the store as they are asked for.
pub(crate) struct Events<'a> {
    release: &'a Release,
    paths: Paths,
    held: bool,
    after: Option<i64>,
    stored: Scan<'a>,
}

impl Events<'_> {
    pub(crate) async fn next(&mut self) -> Result<Option<v1::ExecutionEvent>, StoreError> {
        let record = self.stored.record;
        let numbered = |sequence, event| v1::ExecutionEvent { execution_id: record.id.to_string(), sequence, event };
        let Some(after) = self.after else {
            self.after = Some(0);
            let accepted = v1::Accepted { create_time: Some(time::from_micros(record.create_time)) };
            return Ok(Some(numbered(0, Some(Public::Accepted(accepted)))));
        };
        let event = loop {
            if let Some(event) = self.stored.events.find(|event| event.sequence > after) {
                break event;
            }
            let Some((_, batch)) = self.stored.next_batch().await? else { return Ok(None) };
            self.stored.events = batch.events.into_iter();
        };
        let public = match event.event {
            Some(Event::Started(internal::Started { start_time, isolation_tier, sandbox, .. })) => {
                Some(Public::Started(v1::Started { start_time, isolation_tier, sandbox }))
            }
            Some(Event::Finished(_)) => Some(Public::Finished(Box::new(self.release.execution(record).await?))),
            // The reader stays at this event, and comes back to it after the verdict.
            _ if self.held && !record.is_finished() => return Ok(None),
            _ if self.held => None,
            Some(Event::Progress(exact)) => Some(Public::Progress(present::progress(&exact, &self.paths))),
            Some(Event::Display(exact)) => {
                Some(Public::Display(Shown { sequence: event.sequence, exact }.alone(&record.id, &self.paths)))
            }
            Some(Event::ClearOutput(clear)) => Some(Public::ClearOutput(clear)),
            Some(Event::Destination(destination)) => Some(Public::Destination(destination)),
            Some(Event::Output(output)) => {
                let data = self.paths.in_bytes(&output.data).map_or(output.data, Bytes::from);
                Some(Public::Output(v1::Output { data, stream: output.stream }))
            }
            None => None,
        };
        Ok(Some(numbered(event.sequence, public)))
    }
}

enum Source {
    Whole(Content),
    Spill(Stream),
}

/// Content that a caller may read.
pub(crate) struct Held<'a> {
    release: &'a Release,
    record: &'a Record,
    pub(crate) size: i64,
    source: Source,
}

impl Held<'_> {
    /// The range must lie within `size`.
    pub(crate) async fn read(&self, range: Range<i64>) -> Result<Bytes, StoreError> {
        let stream = match &self.source {
            Source::Whole(content) => {
                return self.release.store.read_range(content, range.start as u64..range.end as u64).await;
            }
            Source::Spill(stream) => *stream,
        };
        let wanted = (range.end - range.start) as usize;
        let mut data = BytesMut::with_capacity(wanted);
        let mut chunks = self.release.chunks(self.record, stream, range.start);
        while data.len() < wanted {
            let chunk = chunks.next().await?;
            let chunk = chunk.ok_or_else(|| StoreError::Unreadable("output that is shorter than its record".into()))?;
            data.extend_from_slice(&chunk[..chunk.len().min(wanted - data.len())]);
        }
        Ok(data.freeze())
    }
}
