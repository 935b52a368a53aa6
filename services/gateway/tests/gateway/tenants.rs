use coilpen_proto::{internal::Limits, v1::*};
use futures_util::future::join_all;
use tonic::Code;

use crate::{rig::*, tenancy::*};

fn memory(mib: i64) -> TenantPolicy {
    TenantPolicy { memory_bytes: Some(mib << 20), ..Default::default() }
}

async fn limits_of(rig: &Rig, client: &Client, request: ExecuteRequest) -> Limits {
    client.execute(request).await.unwrap();
    rig.executor.with(|state| state.starts.last().unwrap().limits.unwrap())
}

#[tokio::test]
async fn tenants_have_unique_names_and_are_listed_in_pages() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let zeta = operator.create_tenant("zeta-2", memory(64)).await.unwrap();
    operator.create_tenant("acme", TenantPolicy::default()).await.unwrap();
    assert_fails(operator.create_tenant("acme", memory(64)).await, Code::AlreadyExists, "TENANT_EXISTS");
    for name in ["", "Acme", "2fast", "a b", "é", &"a".repeat(64)] {
        assert_fails(operator.create_tenant(name, memory(64)).await, Code::InvalidArgument, "INVALID_NAME");
    }

    let page = async |page_token| {
        let request = operator.signed(ListTenantsRequest { page_size: 2, page_token });
        operator.tenants().list_tenants(request).await.unwrap().into_inner()
    };
    let first = page(String::new()).await;
    assert_eq!(Vec::from_iter(first.tenants.iter().map(|tenant| &tenant.name)), ["acme", "default"]);
    let last = ListTenantsResponse { tenants: vec![zeta], next_page_token: String::new() };
    assert_eq!(page(first.next_page_token).await, last);
}

#[tokio::test]
async fn the_executor_gets_the_tenants_limits() {
    let rig = Rig::new().await;
    let granted = TenantPolicy {
        default_timeout: seconds(20),
        max_timeout: seconds(900),
        file_size_bytes: Some(4096),
        open_files: Some(32),
        tasks: Some(3),
        disk_bytes: Some(5 << 20),
        inodes: Some(700),
        ..memory(2048)
    };
    let acme = rig.ready().await.new_tenant("acme", granted).await;
    let expected = Limits {
        timeout: seconds(20),
        cpu_seconds: 41,
        memory_bytes: 2 << 30,
        file_size_bytes: 4096,
        open_files: 32,
        tasks: 3,
        disk_bytes: 5 << 20,
        inodes: 700,
        spill_bytes: 32 << 20,
        result_bytes: 32 << 20,
    };
    assert_eq!(limits_of(&rig, &acme, code("")).await, expected);
    assert_eq!(
        limits_of(&rig, &acme, ExecuteRequest { timeout: seconds(5000), ..code("") }).await.timeout,
        seconds(900)
    );
}

#[tokio::test]
async fn an_administrator_moves_a_limit_within_the_grant_and_the_next_run_has_it() {
    let mut rig = Rig::new().await;
    rig.config.token_trust = NEVER;
    let operator = rig.ready().await;
    let acme = operator.new_tenant("acme", memory(512)).await;
    let mib_in_force = async || limits_of(&rig, &acme, code("")).await.memory_bytes >> 20;
    assert_eq!(mib_in_force().await, 512);

    acme.limit("", memory(128), &[]).await.unwrap();
    assert_eq!(mib_in_force().await, 128);
    acme.limit("acme", memory(500), &[]).await.unwrap();
    let refusal = assert_fails(acme.limit("", memory(513), &[]).await, Code::PermissionDenied, "NOT_GRANTED");
    assert_eq!(refusal.message(), "memory_bytes cannot be 537919488: the operator has granted 536870912");
    assert_fails(acme.grant("", memory(513), &[]).await, Code::PermissionDenied, "SCOPE_MISSING");

    operator.grant("acme", memory(256), &[]).await.unwrap();
    assert_eq!(mib_in_force().await, 256);
    operator.grant("acme", TenantPolicy::default(), &["memory_bytes"]).await.unwrap();
    assert_eq!(mib_in_force().await, 500);
    acme.limit("", TenantPolicy::default(), &["memory_bytes"]).await.unwrap();
    assert_eq!(mib_in_force().await, 1024);
}

#[tokio::test]
async fn the_default_timeout_is_the_tenants_choice_up_to_the_maximum_and_a_repeat_survives_a_change() {
    let rig = Rig::new().await;
    let acme = rig.ready().await.new_tenant("acme", TenantPolicy::default()).await;
    let first = acme.execute(keyed("once")).await.unwrap();
    let default = |count| TenantPolicy { default_timeout: seconds(count), ..Default::default() };
    acme.limit("", default(600), &[]).await.unwrap();
    assert_fails(acme.limit("", default(601), &[]).await, Code::InvalidArgument, "INVALID_POLICY");
    acme.limit("", TenantPolicy { max_timeout: seconds(5), ..Default::default() }, &[]).await.unwrap();

    assert_eq!(limits_of(&rig, &acme, code("")).await.timeout, seconds(5));
    assert_eq!(acme.execute(keyed("once")).await.unwrap(), first);
}

#[tokio::test]
async fn only_the_operator_allows_private_addresses() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let acme = operator.new_tenant("acme", TenantPolicy::default()).await;
    let allowing = TenantPolicy { private_addresses: vec!["10.2.0.0/16".into()], ..Default::default() };
    assert_fails(acme.limit("", allowing.clone(), &[]).await, Code::PermissionDenied, "NOT_GRANTED");
    operator.grant("acme", allowing.clone(), &[]).await.unwrap();
    operator.grant("acme", memory(64), &[]).await.unwrap();
    assert_eq!(acme.tenant("").await.unwrap().effective_policy.unwrap().private_addresses, allowing.private_addresses);
}

#[tokio::test]
async fn a_bad_policy_is_refused_by_name_and_changes_nothing() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let before = operator.tenant("").await.unwrap();
    for (policy, mask, words) in [
        (memory(-1), &[][..], "memory_bytes is -1048576, and must be between 33554432 and"),
        (TenantPolicy { disk_bytes: Some(0), ..memory(64) }, &[], "disk_bytes is 0"),
        (TenantPolicy { max_timeout: seconds(0), ..memory(64) }, &[], "is 0 s, and must be between 1 s and 86400 s"),
        (TenantPolicy { private_addresses: vec!["10.0.0.1/8".into()], ..memory(64) }, &[], "10.0.0.0/8"),
        (memory(64), &["memory"], "\"memory\""),
    ] {
        let refusal = assert_fails(operator.grant("", policy, mask).await, Code::InvalidArgument, "INVALID_POLICY");
        assert!(refusal.message().contains(words), "{}", refusal.message());
    }
    assert_eq!(operator.tenant("").await.unwrap(), before);
}

#[tokio::test]
async fn of_changes_made_at_once_none_is_lost() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let wanted = TenantPolicy { tasks: Some(5), open_files: Some(50), inodes: Some(500), ..memory(64) };
    let masks = [["tasks"], ["open_files"], ["inodes"], ["memory_bytes"]];
    let answers = join_all(masks.iter().map(|mask| operator.grant("", wanted.clone(), mask))).await;
    assert!(answers.iter().all(Result::is_ok));
    assert_eq!(operator.tenant("").await.unwrap().granted_policy, Some(wanted));
}
