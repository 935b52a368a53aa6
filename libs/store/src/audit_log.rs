//! The audit log: for each tenant, entries that copy what other tables record, and the seals that cover them.

mod entries;
mod provenance;
mod seals;
mod sources;

pub use entries::{AuditCursor, AuditEntry, AuditFacets, AuditFilter};
pub use seals::{AuditSeal, AuditTail};
pub use sources::{AuditKind, AuditSource};
