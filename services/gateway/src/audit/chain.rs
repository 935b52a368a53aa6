//! Reads a tenant's whole log a page at a time, while it is being added to and trimmed.

use std::collections::VecDeque;

use coilpen_store::{AuditEntry, AuditFilter, AuditSeal, Store, StoreError, TenantId};

const SEALS_PER_READ: u32 = 32;
pub(super) const ENTRIES_PER_READ: u32 = 256;

pub(super) enum Link {
    Seal(AuditSeal),
    Entry(AuditEntry),
}

/// Each seal comes before its entries. It reads on until no seal is left, so whatever is trimmed from under it, it
/// also meets the seal that says so.
pub(super) struct Chain {
    store: Store,
    tenant: TenantId,
    seals: VecDeque<AuditSeal>,
    last_seal: i64,
    /// The last sequence of the latest seal that an entry has followed.
    covered: i64,
    /// The sequences that are to be read before any more seals are.
    span: Option<(i64, i64)>,
    /// `None` once the highest possible sequence has been read.
    next_sequence: Option<i64>,
    is_last_span: bool,
}

impl Chain {
    pub(super) fn new(store: Store, tenant: TenantId) -> Self {
        let (seals, next_sequence) = (VecDeque::new(), Some(i64::MIN));
        Self { store, tenant, seals, last_seal: i64::MIN, covered: 0, span: None, next_sequence, is_last_span: false }
    }

    /// A page may be empty without being the last.
    pub(super) async fn next(&mut self) -> Result<Option<Vec<Link>>, StoreError> {
        if self.span.is_none() {
            if self.is_last_span {
                return Ok(None);
            }
            // This is read first: an entry that is there by now, and that no seal then covers, is not merely new.
            let last_entry = self.store.audit_tail(&self.tenant).await?.last_sequence;
            self.seals = self.store.audit_seals(&self.tenant, self.last_seal, SEALS_PER_READ).await?.into();
            self.last_seal = self.seals.back().map_or(self.last_seal, |seal| seal.number);
            // Even after a short page there is one more look, since a trim may come before its entries are read.
            self.is_last_span = self.seals.is_empty();
            let last_covered = self.seals.back().map_or(0, |seal| seal.last_sequence);
            let last = if self.is_last_span { last_covered.max(last_entry) } else { last_covered };
            self.span = self.next_sequence.map(|first| (first, last));
        }
        let (mut links, any) = (Vec::new(), AuditFilter::default());
        if let Some(span) = self.span.take() {
            let entries = self.store.audit_entries_between(&self.tenant, &any, span, ENTRIES_PER_READ).await?;
            let is_full = entries.len() == ENTRIES_PER_READ as usize;
            for entry in entries {
                self.next_sequence = entry.sequence.checked_add(1);
                while entry.sequence > self.covered
                    && let Some(seal) = self.seals.pop_front()
                {
                    self.covered = seal.last_sequence;
                    links.push(Link::Seal(seal));
                }
                links.push(Link::Entry(entry));
            }
            self.span = self.next_sequence.filter(|_| is_full).map(|first| (first, span.1));
        }
        if self.span.is_none() {
            links.extend(self.seals.drain(..).map(Link::Seal));
        }
        Ok(Some(links))
    }
}
