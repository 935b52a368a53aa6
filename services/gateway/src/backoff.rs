//! Pauses between attempts.

use std::time::Duration;

/// Pauses that double up to a ceiling.
pub(crate) struct Backoff {
    next: Duration,
    ceiling: Duration,
}

impl Backoff {
    pub(crate) fn new(first: Duration, ceiling: Duration) -> Self {
        Self { next: first, ceiling }
    }

    /// For a peer or a database that should be back soon.
    pub(crate) fn brief() -> Self {
        Self::new(Duration::from_millis(25), Duration::from_secs(2))
    }

    pub(crate) async fn pause(&mut self) {
        // The jitter keeps everything that one fault interrupted from coming back at the same instant.
        let pause = self.next.mul_f64(rand::random_range(0.75..1.25));
        self.next = (self.next * 2).min(self.ceiling);
        tokio::time::sleep(pause).await;
    }
}
