//! Bounds how many builds each tenant has running, and how many wait for a turn.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use coilpen_store::TenantId;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{EnvironmentError, Progress, locked};
use crate::error::CallError;

const RUNNING: usize = 2;
const RUNNING_OR_WAITING: usize = 16;

#[derive(Default)]
pub(super) struct Slots(Mutex<HashMap<TenantId, Share>>);

#[derive(Clone)]
struct Share {
    places: Arc<Semaphore>,
    turns: Arc<Semaphore>,
}

/// The right to build, until it is dropped.
pub(super) struct Slot {
    _place: OwnedSemaphorePermit,
    _turn: OwnedSemaphorePermit,
}

impl Slots {
    pub(super) async fn take(&self, tenant: &TenantId, progress: &Progress) -> Result<Slot, CallError> {
        let fresh =
            || Share { places: Arc::new(Semaphore::new(RUNNING_OR_WAITING)), turns: Arc::new(Semaphore::new(RUNNING)) };
        let Share { places, turns } = locked(&self.0).entry(tenant.clone()).or_insert_with(fresh).clone();
        let place = places.try_acquire_owned().map_err(|_| EnvironmentError::TooManyBuilds(RUNNING_OR_WAITING))?;
        if turns.available_permits() == 0 {
            progress.say("waiting for this tenant's other builds".to_owned());
        }
        Ok(Slot { _place: place, _turn: turns.acquire_owned().await.map_err(|_| CallError::Draining)? })
    }
}
