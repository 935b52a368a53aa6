//! Waits on an execution: on its collector if that is in this gateway, and on the store otherwise.

use std::{sync::Arc, time::Duration};

use coilpen_proto::v1;
use coilpen_store::Record;
use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};
use tokio_stream::wrappers::ReceiverStream;

use super::{
    Pipeline,
    registry::{News, Subscription},
};
use crate::error::CallError;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A client that stops reading holds this many events and one read of the store, and slows nothing else.
const STREAM_BUFFER: usize = 4;

pub(crate) type EventStream = ReceiverStream<Result<v1::ExecutionEvent, CallError>>;

pub(crate) struct Follower {
    pipeline: Arc<Pipeline>,
    latest: Arc<News>,
    subscription: Option<Subscription>,
}

impl Pipeline {
    pub(crate) fn follow(self: &Arc<Self>, record: Record) -> Follower {
        let subscription = self.ensure_collector(&record);
        Follower { pipeline: Arc::clone(self), latest: Arc::new(News { record, presented: None }), subscription }
    }
}

impl Follower {
    pub(crate) fn id(&self) -> &coilpen_store::ExecutionId {
        &self.latest.record.id
    }

    /// The execution in its final status.
    pub(crate) async fn outcome(mut self) -> Result<v1::Execution, CallError> {
        while !self.latest.record.is_finished() {
            self.advance().await?;
        }
        match &self.latest.presented {
            Some(execution) => Ok(execution.clone()),
            None => Ok(self.pipeline.release.execution(&self.latest.record).await?),
        }
    }

    /// The execution once it has ended or `patience` has, with the output that follows the event `after`.
    pub(crate) async fn within(mut self, patience: Duration, after: i64) -> Result<(Record, v1::Execution), CallError> {
        let deadline = Instant::now() + patience;
        while !self.latest.record.is_finished()
            && let Ok(advanced) = timeout_at(deadline, self.advance()).await
        {
            advanced?;
        }
        let News { record, presented } = &*self.latest;
        let execution = match presented {
            Some(execution) if after == 0 => execution.clone(),
            _ => self.pipeline.release.execution_after(record, after).await?,
        };
        Ok((record.clone(), execution))
    }

    /// Every event after `after`, to the last.
    pub(crate) fn events(self, after: Option<i64>) -> EventStream {
        // A task does the reading. A stream that its client had stopped polling could be left holding a connection.
        let (sender, receiver) = mpsc::channel(STREAM_BUFFER);
        tokio::spawn(async move {
            tokio::select! {
                () = sender.closed() => {}
                relayed = self.relay(after, &sender) => {
                    if let Err(error) = relayed {
                        let _ = sender.send(Err(error)).await;
                    }
                }
            }
        });
        ReceiverStream::new(receiver)
    }

    async fn relay(
        mut self,
        mut after: Option<i64>,
        sender: &mpsc::Sender<Result<v1::ExecutionEvent, CallError>>,
    ) -> Result<(), CallError> {
        loop {
            let record = &self.latest.record;
            let mut events = self.pipeline.release.events(record, after)?;
            while let Some(event) = events.next().await? {
                after = Some(event.sequence);
                let _ = sender.send(Ok(event)).await;
            }
            if record.is_finished() {
                return Ok(());
            }
            self.advance().await?;
        }
    }

    /// Waits until more events are stored.
    async fn advance(&mut self) -> Result<(), CallError> {
        let (pipeline, seen) = (&self.pipeline, &self.latest.record);
        let is_newer = |record: &Record| record.progress.last_sequence > seen.progress.last_sequence;
        self.latest = loop {
            if let Some(mut subscription) = self.subscription.take() {
                let newer = subscription.wait_for(|news| news.as_ref().is_some_and(|news| is_newer(&news.record)));
                // A collector ends when the gateway stops, so this wait does too.
                if let Some(news) = newer.await.ok().and_then(|news| news.clone()) {
                    self.subscription = Some(subscription);
                    break news;
                }
            }
            let record = pipeline.store.execution(&seen.tenant, &seen.id).await?;
            let record = record.ok_or(CallError::ExecutionNotFound)?;
            if is_newer(&record) {
                break Arc::new(News { record, presented: None });
            }
            let pause = pipeline.shutdown.stopped.run_until_cancelled(tokio::time::sleep(POLL_INTERVAL));
            pause.await.ok_or(CallError::Draining)?;
            self.subscription = pipeline.registry.subscribe(&seen.id);
        };
        Ok(())
    }
}
