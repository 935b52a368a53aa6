//! Turns requirements into locked, immutable builds.
