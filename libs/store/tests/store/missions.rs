//! missions.
