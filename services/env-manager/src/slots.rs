//! Bounds the builds that run at once, and keeps one tenant from holding every place.

use std::{
    collections::HashMap,
    num::NonZeroUsize,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Error, Fault, job::Progress};

/// Running or waiting. Each has a thread.
const MOST_OF_A_TENANT: usize = 64;

#[derive(Debug)]
pub struct Slots {
    all: Arc<Semaphore>,
    share: usize,
    /// Each of a tenant's builds holds one reference.
    tenants: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Slots {
    pub fn new(count: NonZeroUsize) -> Self {
        let count = count.get().min(Semaphore::MAX_PERMITS);
        Self { all: Arc::new(Semaphore::new(count)), share: count.div_ceil(2), tenants: Mutex::default() }
    }

    /// Waits for a place, which is held until the result is dropped.
    pub async fn take(&self, tenant: &str, progress: &Progress) -> Result<Vec<OwnedSemaphorePermit>, Error> {
        let (mut permits, mut has_waited) = (Vec::new(), false);
        for semaphore in [self.share_of(tenant)?, Arc::clone(&self.all)] {
            if semaphore.available_permits() == 0 && !has_waited {
                has_waited = true;
                progress.say("Waiting for other builds to finish");
            }
            // Neither is ever closed.
            permits.extend(semaphore.acquire_owned().await);
        }
        Ok(permits)
    }

    fn share_of(&self, tenant: &str) -> Result<Arc<Semaphore>, Error> {
        let mut tenants = self.tenants.lock().unwrap_or_else(PoisonError::into_inner);
        tenants.retain(|_, share| share.strong_count() > 0);
        let share = tenants.get(tenant).and_then(Weak::upgrade).unwrap_or_else(|| Arc::new(Semaphore::new(self.share)));
        if Arc::strong_count(&share) > MOST_OF_A_TENANT {
            let message =
                format!("{MOST_OF_A_TENANT} of your builds are running or waiting; try again when some have finished");
            return Err(Fault::TooManyBuilds.because(message));
        }
        tenants.insert(tenant.to_owned(), Arc::downgrade(&share));
        Ok(share)
    }
}
