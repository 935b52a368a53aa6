//! Filters, and pages of entries.

use coilpen_proto::{time, v1};
use coilpen_store::{AuditCursor, AuditEntry, AuditFacets, AuditFilter, AuditKind, StoreError, TenantId};
use prost::Message;

use super::{AuditLog, only_operator};
use crate::{
    auth::Caller,
    error::{CallError, Field},
    fields::label,
    paging::Pager,
    tenancy::find_tenant,
};

const STATUSES: &[&str] = &[
    "succeeded",
    "user_error",
    "policy_denied",
    "resource_limit",
    "cancelled",
    "internal_error",
    "allowed",
    "denied",
    "skipped",
    "undecided",
    "applied",
];

pub(super) fn field(name: &'static str) -> Field {
    Field::Named(name, "INVALID_FILTER")
}

/// A misspelt word would otherwise pass for a log in which nothing of the sort has happened.
fn one_of(name: &'static str, word: String, known: &[&str]) -> Result<String, CallError> {
    if word.is_empty() || known.contains(&word.as_str()) {
        return Ok(word);
    }
    Err(field(name).invalid(format!("must be one of: {}", known.join(", "))))
}

impl AuditLog {
    pub(super) async fn filter(&self, caller: &Caller, asked: v1::AuditFilter) -> Result<AuditFilter, CallError> {
        let tenant = match (asked.all_tenants, asked.tenant.as_str()) {
            (false, name) => Some(find_tenant(&self.store, caller, name).await?.id),
            (true, "") => only_operator(caller).map(|()| None)?,
            (true, _) => return Err(field("filter.tenant").invalid("cannot go with all_tenants")),
        };
        let (since, until) = (asked.start_time.map(time::to_micros), asked.end_time.map(time::to_micros));
        if since.zip(until).is_some_and(|(since, until)| since > until) {
            return Err(field("filter.start_time").invalid("is after end_time"));
        }
        let like = AuditFacets {
            kind: one_of("filter.kind", asked.kind, &AuditKind::ALL.map(AuditKind::name))?,
            status: one_of("filter.status", asked.status, STATUSES)?,
            bot_id: label(field("filter.bot_id"), asked.bot_id)?,
            thread_id: label(field("filter.thread_id"), asked.thread_id)?,
            user_id: label(field("filter.user_id"), asked.user_id)?,
            ..AuditFacets::default()
        };
        Ok(AuditFilter { tenant, like, since, until })
    }

    pub(crate) async fn list(
        &self,
        caller: &Caller,
        request: v1::ListAuditEntriesRequest,
    ) -> Result<v1::ListAuditEntriesResponse, CallError> {
        let asked = request.filter.unwrap_or_default();
        let listing: [&[u8]; 3] = [b"audit", caller.tenant().as_str().as_bytes(), &asked.encode_to_vec()];
        let pager = Pager::new(request.page_size, &listing)?;
        let (after, filter) = (pager.place(&request.page_token, parse_cursor)?, self.filter(caller, asked).await?);
        if after.is_none() {
            self.freshen(filter.tenant.as_ref()).await?;
        }
        let mut stored = self.store.newest_audit_entries(&filter, after.as_ref(), pager.limit()).await?;
        let next_page_token =
            pager.cut(&mut stored, |last| format!("{} {} {}", last.facets.create_time, last.tenant, last.sequence));
        let entries = stored.iter().map(parse_entry).collect::<Result<_, _>>()?;
        Ok(v1::ListAuditEntriesResponse { entries, next_page_token })
    }
}

fn parse_entry(stored: &AuditEntry) -> Result<v1::AuditEntry, StoreError> {
    serde_json::from_str(&stored.text)
        .map_err(|error| StoreError::Unreadable(format!("the audit entry {} ({error})", stored.sequence)))
}

fn parse_cursor(text: &str) -> Option<AuditCursor> {
    let (time, rest) = text.split_once(' ')?;
    let (tenant, sequence) = rest.split_once(' ')?;
    Some(AuditCursor {
        create_time: time.parse().ok()?,
        tenant: TenantId::parse(tenant)?,
        sequence: sequence.parse().ok()?,
    })
}
