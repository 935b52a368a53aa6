//! What the audit log holds and who may read it. Tampering is in the end-to-end tests.

use std::time::Duration;

use coilpen_gateway::{AuditVerifier, signing::PublicKey};
use coilpen_proto::{
    Link,
    internal::{self, event::Event},
    v1::{audit_service_client::AuditServiceClient, *},
};
use futures_util::{TryStreamExt, future::join_all};
use tonic::Code;

use crate::{executor::*, rig::*};

impl Client {
    fn audit(&self) -> AuditServiceClient<Link> {
        AuditServiceClient::new(self.link.clone())
    }

    async fn audit_entries(&self, filter: AuditFilter) -> Answer<Vec<AuditEntry>> {
        let (mut all, mut page_token) = (Vec::new(), String::new());
        loop {
            let request = ListAuditEntriesRequest { filter: Some(filter.clone()), page_size: 3, page_token };
            let page = self.audit().list_audit_entries(self.signed(request)).await?.into_inner();
            all.extend(page.entries);
            page_token = page.next_page_token;
            if page_token.is_empty() {
                return Ok(all);
            }
        }
    }

    async fn audit_export(&self, filter: AuditFilter, with_seals: bool) -> Answer<String> {
        let request = self.signed(ExportAuditLogRequest { filter: Some(filter), with_seals });
        let chunks = self.audit().export_audit_log(request).await?.into_inner().map_ok(|chunk| chunk.data.to_vec());
        Ok(String::from_utf8(chunks.try_concat().await?).unwrap())
    }

    async fn audit_verify(&self, tenant: &str) -> Answer<VerifyAuditLogResponse> {
        let request = self.signed(VerifyAuditLogRequest { tenant: tenant.into(), ..Default::default() });
        Ok(self.audit().verify_audit_log(request).await?.into_inner())
    }

    pub async fn audit_seal(&self, tenant: &str, new_key: bool) -> Answer<SealAuditLogResponse> {
        let request = self.signed(SealAuditLogRequest { tenant: tenant.into(), new_key });
        Ok(self.audit().seal_audit_log(request).await?.into_inner())
    }

    async fn signing_keys(&self) -> Vec<PublicKey> {
        let keys = self.audit().list_signing_keys(self.signed(Default::default())).await.unwrap().into_inner().keys;
        keys.iter().flat_map(|key| PublicKey::all_in(key.public_key_pem.as_bytes()).unwrap()).collect()
    }
}

/// Shows that `other` cannot find or change, through this method, what `owner` has.
pub async fn isolated(method: &str, owner: &Client, other: &Client) {
    let owners = AuditFilter { tenant: "owner".into(), ..Default::default() };
    let everyones = AuditFilter { all_tenants: true, ..Default::default() };
    let (named, for_operator) = match method {
        "ListAuditEntries" => {
            assert!(!owner.audit_entries(owners.clone()).await.unwrap().is_empty());
            assert!(other.audit_entries(Default::default()).await.unwrap().iter().all(|it| it.tenant != "owner"));
            (other.audit_entries(owners).await.map(drop), Some(other.audit_entries(everyones).await.map(drop)))
        }
        "ExportAuditLog" => {
            assert!(owner.audit_export(Default::default(), false).await.unwrap().contains("owner"));
            assert!(!other.audit_export(Default::default(), false).await.unwrap().contains("owner"));
            (
                other.audit_export(owners, true).await.map(drop),
                Some(other.audit_export(everyones, false).await.map(drop)),
            )
        }
        "VerifyAuditLog" => (other.audit_verify("owner").await.map(drop), None),
        "SealAuditLog" => {
            (other.audit_seal("owner", false).await.map(drop), Some(other.audit_seal("", true).await.map(drop)))
        }
        // The keys are the cluster's, and public.
        "ListSigningKeys" => return assert_eq!(other.signing_keys().await, owner.signing_keys().await),
        _ => panic!("add an arm for {method}"),
    };
    assert_fails(named, Code::NotFound, "TENANT_NOT_FOUND");
    if let Some(answer) = for_operator {
        assert_fails(answer, Code::PermissionDenied, "SCOPE_MISSING");
    }
}

#[tokio::test]
async fn each_filter_picks_its_own_entries_in_lists_and_exports() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let labelled = |name: &str| {
        let [bot_id, thread_id, user_id] = ["bot", "thread", "user"].map(|label| format!("{name}-{label}"));
        ExecuteRequest { context: Some(Context { bot_id, thread_id, user_id, ..Default::default() }), ..code("pass") }
    };
    let first = operator.execute(labelled("a")).await.unwrap();
    let between = Some(coilpen_proto::time::now());
    rig.script([started(), ended(Status::UserError, Default::default())]);
    let second = operator.execute(labelled("b")).await.unwrap();
    let third = operator.new_tenant("acme", Default::default()).await.run().await;

    let runs = || AuditFilter { kind: "execution".into(), ..Default::default() };
    for (filter, expected) in [
        (runs(), vec![&second, &first]),
        (AuditFilter { bot_id: "a-bot".into(), ..runs() }, vec![&first]),
        (AuditFilter { thread_id: "b-thread".into(), ..runs() }, vec![&second]),
        (AuditFilter { user_id: "a-user".into(), ..runs() }, vec![&first]),
        (AuditFilter { status: "user_error".into(), ..Default::default() }, vec![&second]),
        (AuditFilter { start_time: between, ..runs() }, vec![&second]),
        (AuditFilter { end_time: between, ..runs() }, vec![&first]),
        (AuditFilter { tenant: "acme".into(), ..runs() }, vec![&third]),
        (AuditFilter { all_tenants: true, ..runs() }, vec![&third, &second, &first]),
    ] {
        let listed = operator.audit_entries(filter.clone()).await.unwrap();
        assert!(listed.iter().map(|it| &it.id).eq(expected.iter().map(|it| &it.id)), "{filter:?}");
        let exported = operator.audit_export(filter, false).await.unwrap();
        assert_eq!(exported.lines().count(), listed.len());
        assert!(exported.lines().all(|line| listed.contains(&serde_json::from_str(line).unwrap())));
    }
    let all = operator.audit_entries(Default::default()).await.unwrap();
    assert!(all.is_sorted_by_key(|entry| std::cmp::Reverse(entry.create_time.map(coilpen_proto::time::to_micros))));
    let mut actions: Vec<_> = all.iter().map(|entry| entry.action.as_str()).collect();
    actions.sort_unstable();
    assert_eq!(actions, ["create_tenant", "create_token", "preflight", "preflight", "run", "run"]);
    let misspelt = AuditFilter { status: "failed".into(), ..Default::default() };
    assert_fails(operator.audit_entries(misspelt).await, Code::InvalidArgument, "INVALID_FILTER");
    assert_fails(operator.audit_export(runs(), true).await, Code::InvalidArgument, "INVALID_FILTER");
}

#[tokio::test]
async fn no_entry_shows_code_output_or_a_destination_that_the_judge_withheld() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let reach = |host: &str| Event::Destination(Destination { host: host.into(), port: 443, ..Default::default() });
    rig.script([started(), reach("open.test"), stdout("private output"), returned("\"private result\"")]);
    client.execute(code("print('private code')")).await.unwrap();

    // There is no judge to be had, which counts as a no.
    let Event::Started(start) = started() else { panic!("it is a start") };
    rig.script([
        Event::Started(internal::Started { judge_output: true, ..start }),
        reach("private.test"),
        returned("1"),
    ]);
    assert!(client.run().await.output_withheld);

    let export = client.audit_export(Default::default(), false).await.unwrap();
    assert_eq!(export.matches(r#""action":"egress""#).count(), 2);
    assert!(export.contains("open.test") && !export.contains("private"), "{export}");
}

#[tokio::test]
async fn a_log_that_gateways_race_to_seal_and_trim_verifies_throughout_and_across_a_new_key() {
    let mut rig = Rig::new().await;
    rig.config.seal_interval = Duration::from_millis(1);
    (rig.config.retention.audit, rig.config.retention.interval) = (Some(Duration::from_millis(200)), OFTEN);
    let gateways = [rig.ready().await, rig.ready().await];
    let work = async |client: &Client| {
        for round in 0..20 {
            client.run().await;
            client.audit_seal("", round == 10).await.unwrap();
            assert_eq!(client.audit_verify("").await.unwrap().problems, []);
        }
    };
    join_all(gateways.iter().map(work)).await;
    eventually(async || gateways[0].audit_verify("").await.unwrap().entry_count == 0).await;

    let (export, keys) =
        (gateways[0].audit_export(Default::default(), true).await.unwrap(), gateways[1].signing_keys().await);
    assert_eq!(keys.len(), 3);
    let mut verifier = AuditVerifier::new(keys, None);
    export.lines().for_each(|line| verifier.line(line));
    let report = verifier.finish();
    assert!(report.intact && report.trimmed_seal_count >= 20, "{report:?}");
}

#[tokio::test]
async fn a_backlog_of_many_pages_is_sealed_unasked_and_verifies() {
    let mut rig = Rig::new().await;
    rig.config.seal_interval = OFTEN;
    let client = rig.ready().await;
    let (tenant, labels) = (rig.admin().await.tenant, Default::default());
    let about = coilpen_store::Subject { tenant: &tenant, execution: None, labels: &labels, code_sha256: "" };
    let (guard, verdict) = (coilpen_store::Guard::Preflight, coilpen_store::Verdict::Allowed);
    let decision = coilpen_store::Decision { guard, verdict, rule: None, detail: Vec::new(), create_time: 1 };
    rig.store.decide(about, &vec![decision; 2200]).await.unwrap();
    eventually(async || rig.store.tenants_to_seal().await.unwrap().is_empty()).await;

    let report = client.audit_verify("").await.unwrap();
    assert_eq!((report.problems, report.entry_count), (vec![], 2202));
    assert_eq!(client.audit_export(Default::default(), false).await.unwrap().lines().count(), 2202);
}
