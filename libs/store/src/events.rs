//! The events of executions, kept in batches. The store knows their numbers and sizes, and not their encoding.

use bytes::Bytes;
use sqlx::{AnyConnection, Connection, Row, any::AnyRow};

use crate::{Attempt, Content, Decision, ExecutionId, Progress, Record, Store, StoreError};

/// With the limit on a row's own bytes, this bounds the memory of one read.
const BATCHES_PER_READ: i64 = 64;

/// The events that follow those stored.
#[derive(Clone, Debug)]
pub struct Append {
    /// Their encoding.
    pub events: Bytes,
    /// The execution's progress with them counted.
    pub progress: Progress,
    /// The build that it turned out to run on, if that is not the one in its record.
    pub build_digest: Option<String>,
    /// The decisions that came with them.
    pub decisions: Vec<Decision>,
}

/// One of an execution's two byte streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// Which batches to read.
#[derive(Clone, Copy, Debug)]
pub struct BatchQuery {
    /// Only those with an event after this one.
    pub after_sequence: i64,
    /// Only those that hold this.
    pub holding: Holding,
}

/// What a batch must hold to be read.
#[derive(Clone, Copy, Debug)]
pub enum Holding {
    /// Any event.
    Anything,
    /// Bytes of this stream at or past this offset.
    Output(Stream, i64),
    /// A note.
    Notes,
}

/// Consecutive events, as one `Append` gave them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// The number of the last.
    pub last_sequence: i64,
    /// The bytes of standard output that came before them.
    pub stdout_start: i64,
    /// The bytes of standard error that came before them.
    pub stderr_start: i64,
    /// Their encoding.
    pub events: Content,
}

impl Batch {
    fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        Ok(Self {
            last_sequence: row.try_get("last_sequence")?,
            stdout_start: row.try_get("stdout_start")?,
            stderr_start: row.try_get("stderr_start")?,
            events: Content::from_row(row, "events", "events_blob")?,
        })
    }
}

macro_rules! select_batches {
    ($condition:literal) => {
        concat!(
            "SELECT last_sequence, stdout_start, stderr_start, events, events_blob FROM event_batches \
             WHERE execution_id = $1 AND last_sequence > $2 AND last_sequence <= $3 ",
            $condition,
            " ORDER BY last_sequence LIMIT $4"
        )
    };
}

impl Store {
    /// Commits events and the progress that they make, provided that the execution is still as `record` has it: on
    /// that boot, at that event, and unfinished. Otherwise it is false and nothing changes. So any number of
    /// collectors may race, and each event is stored once.
    pub async fn append(&self, record: &Record, append: &Append) -> Result<bool, StoreError> {
        self.append_with(record, append, None).await
    }

    /// The same, and with the last events of a check its completed attempt too. All of that is then on disk when it
    /// returns.
    pub async fn append_with(
        &self,
        record: &Record,
        append: &Append,
        attempt: Option<&Attempt>,
    ) -> Result<bool, StoreError> {
        let events = self.stow(&record.tenant, &record.id, append.events.clone()).await?;
        let mut connection = match attempt {
            Some(_) => self.database.flushing_writer().await?,
            None => self.database.writers.acquire().await?,
        };
        let mut transaction = connection.begin().await?;
        if !advance(&mut transaction, record, append).await? {
            transaction.rollback().await?;
            drop(connection);
            self.unstow(&events).await;
            return Ok(false);
        }
        insert(&mut transaction, &record.id, &record.progress, &append.progress, &events).await?;
        for decision in &append.decisions {
            decision.insert(&mut transaction, record.subject()).await?;
        }
        if let Some(attempt) = attempt {
            attempt.complete(&mut transaction).await?;
        }
        transaction.commit().await?;
        Ok(true)
    }

    /// The first few batches that match, in order, of those that `record` counts. Ask again until there are none.
    pub async fn batches(&self, record: &Record, query: BatchQuery) -> Result<Vec<Batch>, StoreError> {
        let sql = match query.holding {
            Holding::Anything => select_batches!(""),
            Holding::Notes => select_batches!("AND notes > 0"),
            Holding::Output(Stream::Stdout, _) => select_batches!("AND stdout_end > stdout_start AND stdout_end > $5"),
            Holding::Output(Stream::Stderr, _) => select_batches!("AND stderr_end > stderr_start AND stderr_end > $5"),
        };
        let mut statement = sqlx::query(sql)
            .bind(record.id.as_str())
            .bind(query.after_sequence)
            .bind(record.progress.last_sequence)
            .bind(BATCHES_PER_READ);
        if let Holding::Output(_, offset) = query.holding {
            statement = statement.bind(offset);
        }
        statement.fetch_all(&self.database.readers).await?.iter().map(Batch::from_row).collect()
    }
}

async fn advance(connection: &mut AnyConnection, record: &Record, append: &Append) -> Result<bool, StoreError> {
    let to = &append.progress;
    let advanced = sqlx::query(
        "UPDATE executions SET status = $1, last_sequence = $2, stdout_bytes = $3, stderr_bytes = $4, \
         start_time = $5, end_time = $6, isolation_tier = $7, started = $8, outcome = $9, notes = $13, \
         build_digest = $14 \
         WHERE id = $10 AND boot_id = $11 AND last_sequence = $12 AND end_time IS NULL",
    )
    .bind(to.status.name())
    .bind(to.last_sequence)
    .bind(to.stdout_bytes)
    .bind(to.stderr_bytes)
    .bind(to.start_time)
    .bind(to.end_time)
    .bind(to.isolation_tier.as_str())
    .bind(to.started.as_slice())
    .bind(to.outcome.as_slice())
    .bind(record.id.as_str())
    .bind(record.boot_id())
    .bind(record.progress.last_sequence)
    .bind(to.notes)
    .bind(append.build_digest.as_deref().unwrap_or(&record.build_digest))
    .execute(connection)
    .await?;
    Ok(advanced.rows_affected() == 1)
}

pub(crate) async fn insert(
    connection: &mut AnyConnection,
    id: &ExecutionId,
    from: &Progress,
    to: &Progress,
    events: &Content,
) -> Result<(), StoreError> {
    let (events, events_blob) = events.columns();
    sqlx::query(
        "INSERT INTO event_batches (execution_id, first_sequence, last_sequence, stdout_start, stdout_end, \
         stderr_start, stderr_end, events, events_blob, notes) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
    )
    .bind(id.as_str())
    .bind(from.last_sequence + 1)
    .bind(to.last_sequence)
    .bind(from.stdout_bytes)
    .bind(to.stdout_bytes)
    .bind(from.stderr_bytes)
    .bind(to.stderr_bytes)
    .bind(events)
    .bind(events_blob)
    .bind(to.notes - from.notes)
    .execute(connection)
    .await?;
    Ok(())
}
