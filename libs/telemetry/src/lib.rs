//! Logging for Coilpen's services.
