//! Kernel confinement for zygotes and sandboxes.
