//! Owns zygotes, sandboxes and workspace files.
