//! Judges Python source before it runs.
