//! One execution's events, from when they happen until a gateway has stored them.

use std::collections::VecDeque;

use coilpen_proto::internal::{Event, event::Event as Kind};
use tokio::{sync::watch, time::Instant};

/// A batch stops growing once it is this large.
const BATCH_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Log {
    /// The events after the `acked` first.
    kept: VecDeque<Kind>,
    acked: i64,
    finished: Option<Instant>,
}

impl Log {
    fn last_sequence(&self) -> i64 {
        self.acked + self.kept.len() as i64
    }
}

/// The events asked for have been stored and dropped.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Acked;

#[derive(Clone, Default)]
pub(crate) struct Events(watch::Sender<Log>);

impl Events {
    pub fn push(&self, event: Kind) {
        self.0.send_modify(|log| {
            // A connection's task may outlive its sandbox by a moment.
            if log.finished.is_some() {
                return;
            }
            if matches!(event, Kind::Finished(_)) {
                log.finished = Some(Instant::now());
            }
            log.kept.push_back(event);
        });
    }

    pub fn finished_at(&self) -> Option<Instant> {
        self.0.borrow().finished
    }

    /// Drops the events up to `sequence`, and says whether that was the last of them.
    pub fn ack(&self, sequence: i64) -> bool {
        let mut over = false;
        self.0.send_if_modified(|log| {
            let count = sequence.clamp(log.acked, log.last_sequence()) - log.acked;
            log.kept.drain(..count as usize);
            log.acked += count;
            over = log.finished.is_some() && log.kept.is_empty();
            false
        });
        over
    }

    /// Waits for the events that follow `sequence`. There are none once the execution has finished.
    pub async fn after(&self, sequence: i64) -> Result<Vec<Event>, Acked> {
        let mut changes = self.0.subscribe();
        let log = changes
            .wait_for(|log| log.finished.is_some() || log.last_sequence() > sequence)
            .await
            .map_err(|_| Acked)?;
        let skipped = usize::try_from(sequence - log.acked).map_err(|_| Acked)?;
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for (event, sequence) in log.kept.iter().skip(skipped).zip(sequence + 1..) {
            if bytes >= BATCH_BYTES {
                break;
            }
            bytes += event.encoded_len();
            batch.push(Event { sequence, event: Some(event.clone()) });
        }
        Ok(batch)
    }
}

#[cfg(test)]
mod tests {
    use coilpen_proto::v1::Output;

    use super::*;

    async fn numbers_after(events: &Events, sequence: i64) -> Result<Vec<i64>, Acked> {
        Ok(events.after(sequence).await?.iter().map(|event| event.sequence).collect())
    }

    #[tokio::test]
    async fn events_can_be_read_again_from_any_point_until_they_are_acked() {
        let events = Events::default();
        events.push(Kind::Output(Output::default()));
        events.push(Kind::Output(Output::default()));
        assert_eq!(numbers_after(&events, 0).await, Ok(vec![1, 2]));
        assert_eq!(numbers_after(&events, 1).await, Ok(vec![2]));

        assert!(!events.ack(99), "an ack from the future drops only what has happened");
        events.push(Kind::Finished(Box::default()));
        assert_eq!(numbers_after(&events, 1).await, Err(Acked));
        assert_eq!(numbers_after(&events, 2).await, Ok(vec![3]));
        assert_eq!(numbers_after(&events, 3).await, Ok(vec![]));
        assert!(events.ack(3));
    }
}
