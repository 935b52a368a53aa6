//! The service through its gRPC interface, with real uv and wheels that the tests write.

#![allow(clippy::unwrap_used)]

mod building;
mod collecting;
mod destinations;
mod fetching;
mod host;
mod hostile;
mod index;
mod interpreters;
mod making;
mod modules;
mod private_indexes;
mod sharing;
mod source_builds;
mod stopping;
mod uv;
