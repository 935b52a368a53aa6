//! What the log shows of a record. Whatever is not picked here stays out: a guard's reasons, for one, quote code.

use coilpen_proto::{time, v1};
use coilpen_store::{AuditFacets, AuditKind, AuditSource, ExecutionId, Store, StoreError, Tenant};

use crate::{
    present::bounds::{NAME_BYTES, cut},
    release::is_held,
    stored::{self, Reasons},
};

/// It keeps the largest page under 4 MiB.
const DETAIL_BYTES: usize = 8 << 10;

pub(super) async fn describe(
    store: &Store,
    tenant: &Tenant,
    sequence: i64,
    source: &AuditSource,
) -> Result<v1::AuditEntry, StoreError> {
    let AuditFacets { source_id, kind, status, bot_id, thread_id, user_id, create_time } = source.facets.clone();
    let context = v1::Context { bot_id, thread_id, user_id, scan_id: source.scan_id.clone() };
    let mut entry = v1::AuditEntry {
        sequence,
        tenant: tenant.name.clone(),
        id: source_id,
        create_time: Some(time::from_micros(create_time)),
        kind,
        action: source.action.clone(),
        status,
        context: Some(context).filter(|context| *context != v1::Context::default()),
        token_id: source.token_id.clone(),
        subject_id: source.subject_id.clone(),
        code_sha256: source.code_sha256.clone(),
        record_sha256: source.sha256(),
        ..Default::default()
    };
    match source.kind {
        AuditKind::Execution => {
            let provenance = match source.action.as_str() {
                "check" => store.provenance_sha256(&tenant.id, &source.subject_id).await?,
                _ => None,
            };
            entry.execution = Some(v1::AuditedExecution {
                request_time: Some(time::from_micros(source.request_time)),
                environment: source.environment.clone(),
                build_digest: source.build_digest.clone(),
                isolation_tier: source.isolation_tier.clone(),
                session_id: source.session_id.clone(),
                provenance_sha256: provenance.unwrap_or_default(),
            });
        }
        AuditKind::Decision if is_withheld(store, tenant, source).await? => entry.abridged = true,
        AuditKind::Decision => {
            entry.rule = cut(source.rule.clone(), NAME_BYTES);
            let reasons: Reasons = stored::decode(source.detail.clone()).unwrap_or_default();
            entry.destination = reasons.destination.map(|whole| v1::Destination {
                host: cut(whole.host, NAME_BYTES),
                reason: String::new(),
                create_time: None,
                ..whole
            });
        }
        AuditKind::Change if source.detail.len() > DETAIL_BYTES => entry.abridged = true,
        AuditKind::Change => entry.detail_json = String::from_utf8_lossy(&source.detail).into_owned(),
    }
    Ok(entry)
}

/// Running code chooses its destinations, so they are output as much as what it prints. In doubt they are left out.
async fn is_withheld(store: &Store, tenant: &Tenant, decision: &AuditSource) -> Result<bool, StoreError> {
    match ExecutionId::parse(&decision.subject_id) {
        Some(id) if matches!(decision.action.as_str(), "egress" | "runtime") => {
            Ok(store.execution(&tenant.id, &id).await?.is_none_or(|record| is_held(&record).unwrap_or(true)))
        }
        _ => Ok(false),
    }
}

/// What the columns beside an entry must say.
pub(super) fn facets(entry: v1::AuditEntry) -> AuditFacets {
    let v1::Context { bot_id, thread_id, user_id, .. } = entry.context.unwrap_or_default();
    let create_time = entry.create_time.map_or(0, time::to_micros);
    AuditFacets { source_id: entry.id, kind: entry.kind, status: entry.status, bot_id, thread_id, user_id, create_time }
}
