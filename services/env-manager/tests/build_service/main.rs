//! The service through its gRPC interface, with real uv and wheels that the tests write.

#![allow(clippy::unwrap_used)]

mod building;
mod fetching;
mod host;
mod interpreters;
mod modules;
mod sharing;
mod uv;
