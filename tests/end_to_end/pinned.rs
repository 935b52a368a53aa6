//! pinned.
