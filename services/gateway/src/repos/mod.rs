//! repos.
