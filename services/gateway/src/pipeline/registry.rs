//! The executions that this gateway is collecting, and news of each for whoever waits on it here.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use coilpen_proto::v1;
use coilpen_store::{ExecutionId, Record};
use tokio::sync::watch;

/// What a collector has stored.
pub(super) struct News {
    pub(super) record: Record,
    /// The finished execution, if the collector saw all of it. It saves a waiting call from reading it back.
    pub(super) presented: Option<v1::Execution>,
}

/// It closes when the collector stops.
pub(super) type Subscription = watch::Receiver<Option<Arc<News>>>;

#[derive(Clone, Default)]
pub(super) struct Registry(Arc<Mutex<HashMap<ExecutionId, Subscription>>>);

/// The right to be an execution's one collector in this gateway.
pub(super) struct Claim {
    registry: Registry,
    id: ExecutionId,
    news: watch::Sender<Option<Arc<News>>>,
}

impl Registry {
    /// `None` if it is already claimed.
    pub(super) fn claim(&self, id: &ExecutionId) -> Option<Claim> {
        let mut entries = self.entries();
        let Entry::Vacant(entry) = entries.entry(id.clone()) else { return None };
        let (news, subscription) = watch::channel(None);
        entry.insert(subscription);
        Some(Claim { registry: self.clone(), id: id.clone(), news })
    }

    pub(super) fn subscribe(&self, id: &ExecutionId) -> Option<Subscription> {
        self.entries().get(id).cloned()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<ExecutionId, Subscription>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Claim {
    pub(super) fn publish(&self, news: News) {
        self.news.send_replace(Some(Arc::new(news)));
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.registry.entries().remove(&self.id);
    }
}
