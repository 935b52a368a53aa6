//! Reads a session's cells back, through the release gate.

use std::collections::HashMap;

use bytes::Bytes;
use coilpen_proto::{
    internal,
    notebook::Outputs,
    v1::{self, execution_event::Event},
};
use coilpen_store::{Cursor, ExecutionId, Filter, Record, StoreError, TenantId};
use sha2::{Digest, Sha256};

use crate::{
    pipeline::Pipeline,
    present::{Part, parse_content_name},
    release::is_held,
    sessions::Session,
};

const PAGE: u32 = 200;

pub(super) struct History<'a> {
    pipeline: &'a Pipeline,
    tenant: &'a TenantId,
    /// Oldest first.
    cells: Vec<ExecutionId>,
    /// The cell and the event that last gave content to each display id. Code chooses the ids, so digests are kept.
    latest: HashMap<[u8; 32], (usize, i64)>,
}

pub(super) struct Cell {
    pub(super) index: usize,
    pub(super) code: Bytes,
    pub(super) execution: v1::Execution,
    /// Its displays have yet to be [completed](History::complete).
    pub(super) outputs: Outputs,
}

impl<'a> History<'a> {
    pub(super) async fn of(pipeline: &'a Pipeline, session: &'a Session) -> Result<Self, StoreError> {
        let mut history = Self { pipeline, tenant: &session.row.tenant, cells: Vec::new(), latest: HashMap::new() };
        let (filter, mut after) = (Filter { session: Some(session.row.id.clone()), ..Default::default() }, None);
        loop {
            let page = pipeline.store.list(history.tenant, &filter, after.as_ref(), PAGE).await?;
            let Some(last) = page.last() else { break };
            after = Some(Cursor { create_time: last.create_time, id: last.id.clone() });
            history.cells.extend(page.into_iter().map(|record| record.id));
        }
        history.cells.reverse();
        for index in 0..history.len() {
            history.note_displays(index).await?;
        }
        Ok(history)
    }

    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    async fn note_displays(&mut self, index: usize) -> Result<(), StoreError> {
        let Some(record) = self.record(index).await? else { return Ok(()) };
        if is_held(&record)? {
            return Ok(());
        }
        for note in self.pipeline.release.notes(&record).await? {
            if let Some(internal::event::Event::Display(display)) = note.event
                && !display.display_id.is_empty()
            {
                self.latest.insert(Sha256::digest(&display.display_id).into(), (index, note.sequence));
            }
        }
        Ok(())
    }

    /// Nothing if retention has removed it since the listing.
    pub(super) async fn cell(&self, index: usize) -> Result<Option<Cell>, StoreError> {
        let Some(record) = self.record(index).await? else { return Ok(None) };
        let (release, mut outputs) = (&self.pipeline.release, Outputs::default());
        let (mut execution, mut events) = (release.summary(&record)?, release.events(&record, Some(0))?);
        while let Some(event) = events.next().await? {
            let Some(event) = event.event else { continue };
            outputs.take(&event);
            if let Event::Finished(finished) = event {
                execution = *finished;
            }
        }
        Ok(Some(Cell { index, code: self.read(&record, Part::Code).await?, execution, outputs }))
    }

    /// Applies the last update from a later cell, and reads the parts that were too large for an event.
    pub(super) async fn complete(&self, index: usize, display: &mut v1::Display) -> Result<(), StoreError> {
        let latest = self.latest.get(&<[u8; 32]>::from(Sha256::digest(&display.display_id)));
        if let Some(&(cell, sequence)) = latest.filter(|(cell, _)| *cell > index)
            && let Some(record) = self.record(cell).await?
            && let Some(event) = self.pipeline.release.events(&record, Some(sequence - 1))?.next().await?
            && let Some(Event::Display(newer)) = event.event
        {
            *display = v1::Display { kind: display.kind, ..newer };
        }
        for part in &mut display.parts {
            if let Some((id, name)) = part.content_ref.take().and_then(|content| parse_content_name(&content.name)) {
                let record = self.pipeline.store.execution(self.tenant, &id).await?.ok_or_else(removed)?;
                part.data = self.read(&record, name).await?;
            }
        }
        Ok(())
    }

    async fn record(&self, index: usize) -> Result<Option<Record>, StoreError> {
        self.pipeline.store.execution(self.tenant, &self.cells[index]).await
    }

    async fn read(&self, record: &Record, part: Part) -> Result<Bytes, StoreError> {
        let content = self.pipeline.release.content(record, part).await?.ok_or_else(removed)?;
        content.read(0..content.size).await
    }
}

fn removed() -> StoreError {
    StoreError::Unreadable("a cell that was removed during its export".into())
}
