//! Coilpen's public API and the pipeline behind it.
