//! Coilpen's records, on SQLite or PostgreSQL, and its blobs.
