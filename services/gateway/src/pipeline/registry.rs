//! The executions that this gateway is collecting, and news of each for whoever waits on it here.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use coilpen_proto::v1;
use coilpen_store::{ExecutionId, Record};
use tokio::sync::{Notify, watch};

/// What a collector has stored.
pub(super) struct News {
    pub(super) record: Record,
    /// The finished execution, if the collector saw all of it. It saves a waiting call from reading it back.
    pub(super) presented: Option<v1::Execution>,
}

/// It closes when the collector stops.
pub(super) type Subscription = watch::Receiver<Option<Arc<News>>>;

struct Contact {
    subscription: Subscription,
    nudge: Arc<Notify>,
}

#[derive(Clone, Default)]
pub(super) struct Registry(Arc<Mutex<HashMap<ExecutionId, Contact>>>);

/// The right to be an execution's one collector in this gateway.
pub(super) struct Claim {
    registry: Registry,
    id: ExecutionId,
    news: watch::Sender<Option<Arc<News>>>,
    nudge: Arc<Notify>,
}

impl Registry {
    /// `None` if it is already claimed.
    pub(super) fn claim(&self, id: &ExecutionId) -> Option<Claim> {
        let mut entries = self.entries();
        let Entry::Vacant(entry) = entries.entry(id.clone()) else { return None };
        let (news, subscription) = watch::channel(None);
        let nudge = Arc::clone(&entry.insert(Contact { subscription, nudge: Arc::default() }).nudge);
        Some(Claim { registry: self.clone(), id: id.clone(), news, nudge })
    }

    pub(super) fn subscribe(&self, id: &ExecutionId) -> Option<Subscription> {
        self.entries().get(id).map(|contact| contact.subscription.clone())
    }

    /// Has an execution that waits in this gateway's queue look at its record again.
    pub(super) fn nudge(&self, id: &ExecutionId) {
        if let Some(contact) = self.entries().get(id) {
            contact.nudge.notify_one();
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<ExecutionId, Contact>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Claim {
    pub(super) async fn nudged(&self) {
        self.nudge.notified().await;
    }

    pub(super) fn publish(&self, news: News) {
        self.news.send_replace(Some(Arc::new(news)));
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.registry.entries().remove(&self.id);
    }
}
