//! The gateway, on a real store, with scripted peers that fail on cue.

#![allow(clippy::unwrap_used, reason = "a fixture fails its test by panicking")]

mod access;
mod builds;
mod cluster;
mod content;
mod environment_calls;
mod environments;
mod every_rpc;
mod executor;
mod faults;
mod isolation;
mod lifecycle;
mod listing;
mod named_runs;
mod package_settings;
mod peers;
mod queueing;
mod rig;
mod runs;
mod streams;
mod tenancy;
mod tenants;
mod tokens;
