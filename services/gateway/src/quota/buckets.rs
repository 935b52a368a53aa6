//! A leaky bucket for each tenant, which holds a minute's worth.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use coilpen_store::TenantId;
use tokio::time::Instant;

use super::Overload;

const MINUTE: Duration = Duration::from_secs(60);

pub(crate) struct Buckets {
    /// What is counted, in the plural.
    what: &'static str,
    /// When each bucket will be empty. Unlike a count, that keeps its meaning when a tenant's rate is changed.
    empty_at: Mutex<HashMap<TenantId, Instant>>,
}

impl Buckets {
    pub(crate) fn new(what: &'static str) -> Self {
        Self { what, empty_at: Mutex::default() }
    }

    /// Counts one, unless the bucket has no room for it.
    pub(crate) fn take(&self, tenant: &TenantId, per_minute: u64) -> Result<(), Overload> {
        let (now, each) = (Instant::now(), MINUTE / u32::try_from(per_minute).unwrap_or(u32::MAX).max(1));
        let mut buckets = self.empty_at.lock().unwrap_or_else(PoisonError::into_inner);
        let empty_at = buckets.entry(tenant.clone()).or_insert(now);
        let level = empty_at.saturating_duration_since(now) + each;
        if level > MINUTE {
            return Err(Overload::Rate { what: self.what, per_minute, wait: level - MINUTE });
        }
        *empty_at = now + level;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    fn burst(buckets: &Buckets, tenant: &TenantId, per_minute: u64) -> usize {
        std::iter::from_fn(|| buckets.take(tenant, per_minute).ok()).count()
    }

    #[tokio::test(start_paused = true)]
    async fn a_minutes_worth_may_come_at_once_and_the_hint_says_when_there_is_room_again() {
        let (buckets, tenant) = (Buckets::new("runs"), TenantId::generate());
        assert_eq!(burst(&buckets, &tenant, 6), 6);
        advance(Duration::from_secs(3)).await;
        let wait = Duration::from_secs(7);
        assert_eq!(buckets.take(&tenant, 6), Err(Overload::Rate { what: "runs", per_minute: 6, wait }));
        assert_eq!(burst(&buckets, &TenantId::generate(), 7), 7);

        advance(wait).await;
        assert_eq!(burst(&buckets, &tenant, 6), 1);
        advance(60 * MINUTE).await;
        assert_eq!(burst(&buckets, &tenant, 6), 6);
    }

    #[tokio::test(start_paused = true)]
    async fn a_new_rate_applies_to_the_room_that_is_left() {
        let (buckets, tenant) = (Buckets::new("runs"), TenantId::generate());
        buckets.take(&tenant, 2).unwrap();
        assert_eq!(burst(&buckets, &tenant, 100), 50);
    }
}
