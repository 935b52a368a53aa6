//! audit.

use crate::rig::Client;

/// Shows that `other` cannot find or change, through this method, what `owner` has.
pub async fn isolated(method: &str, _owner: &Client, _other: &Client) {
    panic!("add an arm for {method}");
}
