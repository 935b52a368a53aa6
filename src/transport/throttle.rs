//! Keeps a warning that any stranger can cause from flooding the log.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

const QUIET: Duration = Duration::from_secs(10);

pub struct Throttle(Mutex<Option<Instant>>);

impl Throttle {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Whether to warn now. A yes starts the next quiet spell.
    pub fn allows(&self) -> bool {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_due = last.is_none_or(|last| last.elapsed() >= QUIET);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn one_warning_passes_in_each_spell() {
        let throttle = Throttle::new();
        assert_eq!([throttle.allows(), throttle.allows()], [true, false]);
        tokio::time::advance(QUIET).await;
        assert_eq!([throttle.allows(), throttle.allows()], [true, false]);
    }
}
