//! Starts Coilpen, calls it, and makes sure that nothing outlives the tests.

pub mod chat_endpoint;
mod client;
mod home;
pub mod plain_user;
mod process;
mod relay;
mod server;
pub mod session;
mod watchdog;

use std::time::Duration;

pub use client::{Client, Events, assert_failed, assert_refused, in_thread, request, result_of, unique};
pub use home::Home;
pub use process::{Finished, Process, is_alive, processes_named};
pub use relay::Relay;
pub use server::{Server, shared, shared_server};

/// No test measures time. This only turns a hang into a failure, so it is generous.
const PATIENCE: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(20);

/// Code that prints a line, waits until the test lets it go on, and prints another. It needs a `thread_id`.
pub const GATED: &str = include_str!("harness/gated.py");

/// Waits until `probe` has an answer.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let waiting = async {
        loop {
            if let Some(answer) = probe().await {
                return answer;
            }
            tokio::time::sleep(POLL).await;
        }
    };
    tokio::time::timeout(PATIENCE, waiting).await.unwrap_or_else(|_| panic!("gave up waiting until {what}"))
}

pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, async || holds().then_some(())).await;
}
