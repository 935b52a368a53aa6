use coilpen_store::*;
use futures_util::future::join_all;

use crate::fixture::*;

on_both!(
    a_row_is_sealed_once_it_is_final_however_old_its_time,
    racing_sealers_seal_each_row_once,
    a_trimmed_number_cannot_be_taken_again,
    nothing_expires_before_it_is_sealed,
);

/// Seals a few rows, and says whether there were any.
async fn seal_some(store: &Store, tenant: &TenantId, limit: u32) -> bool {
    let (sources, tail) = (store.unsealed(tenant, limit).await.unwrap(), store.audit_tail(tenant).await.unwrap());
    let (number, last) = tail.head.map_or((1, 0), |head| (head.number + 1, head.last_sequence));
    let entry = |(source, sequence): (AuditSource, i64)| {
        (source.kind, AuditEntry { tenant: tenant.clone(), sequence, facets: source.facets, text: "{}".into() })
    };
    let entries: Vec<_> = sources.into_iter().zip(last + 1..).map(entry).collect();
    if !entries.is_empty() {
        let seal = AuditSeal { number, last_sequence: last + entries.len() as i64, envelope: String::new() };
        store.seal(tenant, &seal, &entries).await.unwrap();
    }
    !entries.is_empty()
}

pub async fn seal_all(store: &Store, tenant: &TenantId) {
    while seal_some(store, tenant, 3).await {}
}

async fn finished(store: &Store, token: &Token) {
    let record = put(store, queued(token)).await;
    assert!(store.append(&record, &ending(&record, Status::Succeeded)).await.unwrap());
}

async fn a_row_is_sealed_once_it_is_final_however_old_its_time(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    let running = put(&store, queued(&token)).await;
    let about =
        Subject { tenant: &token.tenant, execution: Some(&running.id), labels: &running.labels, code_sha256: "" };
    store.decide(about, &[Decision { guard: Guard::Egress, create_time: 0, ..allowed() }]).await.unwrap();
    seal_all(&store, &token.tenant).await;
    assert_eq!(fixture.count("audit_entries WHERE kind <> 'change'").await, 1);

    assert!(store.append(&running, &ending(&running, Status::Cancelled)).await.unwrap());
    let late = store.unsealed(&token.tenant, 9).await.unwrap();
    let seen: Vec<_> = late.iter().map(|it| (it.action.as_str(), it.facets.status.as_str())).collect();
    assert_eq!(seen, [("egress", "allowed"), ("run", "cancelled")]);
    seal_all(&store, &token.tenant).await;
    assert_eq!(store.tenants_to_seal().await.unwrap(), []);
    let last = store.audit_tail(&token.tenant).await.unwrap().last_sequence;
    assert_eq!(store.sources_of(&token.tenant, last - 1, last).await.unwrap(), late);
}

async fn racing_sealers_seal_each_row_once(fixture: &Fixture) {
    let ((one, token), (two, _)) = (fixture.open().await, fixture.open().await);
    for _ in 0..15 {
        finished(&one, &token).await;
    }
    join_all([&one, &two, &one, &two].map(|store| seal_all(store, &token.tenant))).await;
    let rows = 30 + fixture.count("admin_changes").await;
    assert_eq!(fixture.count("audit_entries").await, rows);
    assert_eq!(fixture.count("(SELECT DISTINCT source_id FROM audit_entries) AS ids").await, rows);
    assert_eq!(one.audit_tail(&token.tenant).await.unwrap().last_sequence, rows);
}

async fn a_trimmed_number_cannot_be_taken_again(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    seal_all(&store, &token.tenant).await;
    let first = store.audit_tail(&token.tenant).await.unwrap().head.unwrap();
    let second = AuditSeal { number: 2, ..first.clone() };
    assert!(store.trim_audit_log(&token.tenant, &second, &first).await.unwrap());
    assert!(!store.seal(&token.tenant, &first, &[]).await.unwrap());
    assert_eq!(store.audit_seals(&token.tenant, 0, 9).await.unwrap(), [second]);
    assert_eq!(fixture.count("audit_entries").await, 0);
}

async fn nothing_expires_before_it_is_sealed(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    finished(&store, &token).await;
    let about = Subject { tenant: &token.tenant, execution: None, labels: &Labels::default(), code_sha256: "" };
    store.decide(about, &[allowed()]).await.unwrap();
    for expected in [0, 1] {
        assert_eq!(store.expire_executions(i64::MAX, 9).await.unwrap(), expected);
        assert_eq!(store.expire_decisions(i64::MAX, 9).await.unwrap(), expected);
        seal_all(&store, &token.tenant).await;
    }
    assert_eq!(fixture.count("audit_entries WHERE kind <> 'change'").await, 3);
}
