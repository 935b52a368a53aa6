//! The gateway, on a real store, with scripted peers that fail on cue.

#![allow(clippy::unwrap_used, reason = "a fixture fails its test by panicking")]

mod access;
mod cluster;
mod content;
mod every_rpc;
mod executor;
mod faults;
mod isolation;
mod lifecycle;
mod listing;
mod peers;
mod queueing;
mod rig;
mod runs;
mod streams;
mod tenancy;
mod tenants;
mod tokens;
