//! Drives the real binary, with real sandboxes, as its users do. It is one test binary because linking is slow.

#![allow(clippy::unwrap_used)]

mod harness;

mod api;
mod cli;
mod containment;
mod deployment;
mod environments;
mod failures;
mod guards;
mod interpreter;
mod judge;
mod libraries;
mod limits;
mod output;
mod policy;
mod recovery;
mod results;
mod settings;
mod streams;
mod tenants;
mod transport;
mod workspaces;
