//! repositories.
