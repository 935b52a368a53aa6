//! Decides which destinations a tenant may reach, and connects to them.

/// The operator's settings.
#[derive(Clone, Debug, Default)]
pub struct Config {}
