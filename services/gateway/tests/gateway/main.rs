//! The gateway, on a real store, with scripted peers that fail on cue.

#![allow(clippy::unwrap_used, reason = "a fixture fails its test by panicking")]

mod access;
mod cluster;
mod content;
mod executor;
mod faults;
mod lifecycle;
mod listing;
mod peers;
mod rig;
mod runs;
mod streams;
