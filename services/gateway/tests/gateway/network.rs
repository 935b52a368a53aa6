//! A tenant's lists of hosts, and how they reach the services that dial.

use coilpen_proto::{internal::NetworkRules, v1::*};
use tonic::Code;

use crate::{environment_calls::*, rig::*};

fn hosts(allowed: Option<&[&str]>, denied: &[&str]) -> TenantPolicy {
    let allowed_hosts = allowed.map(|patterns| HostList { patterns: strings(patterns) });
    TenantPolicy { allowed_hosts, denied_hosts: strings(denied), ..Default::default() }
}

async fn rules_of(rig: &Rig, client: &Client) -> NetworkRules {
    client.execute(code("")).await.unwrap();
    rig.executor.with(|state| state.starts.last().unwrap().network.clone().unwrap())
}

#[tokio::test]
async fn both_layers_of_lists_go_with_runs_and_builds() {
    let rig = Rig::new().await;
    let acme = rig.ready().await.new_tenant("acme", hosts(Some(&["*.Shop.test"]), &["a.shop.test"])).await;
    let tenant = acme.limit("", hosts(Some(&["api.shop.test"]), &["b.shop.test"]), &[]).await.unwrap();
    let effective = tenant.effective_policy.unwrap();
    assert_eq!(effective.allowed_hosts.unwrap().patterns, ["api.shop.test"]);
    assert_eq!(effective.denied_hosts, ["a.shop.test", "b.shop.test"]);

    let rules = rules_of(&rig, &acme).await;
    assert_eq!(
        Vec::from_iter(rules.allowed_hosts.iter().map(|it| it.patterns.join(","))),
        ["*.shop.test", "api.shop.test"]
    );
    assert_eq!(rules.denied_hosts, effective.denied_hosts);
    acme.create_env(new_env("geo", &[])).await.unwrap();
    assert_eq!(rig.builds.with(|shelf| shelf.makes[0].network.clone()), Some(rules));
}

#[tokio::test]
async fn an_empty_allowlist_is_not_an_absent_one_and_a_tenant_cannot_widen_it() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let acme = operator.new_tenant("acme", hosts(Some(&[]), &[])).await;
    assert_fails(acme.limit("", hosts(Some(&["shop.test"]), &[]), &[]).await, Code::PermissionDenied, "NOT_GRANTED");
    acme.limit("", hosts(None, &[]), &["allowed_hosts"]).await.unwrap();
    assert_eq!(rules_of(&rig, &acme).await.allowed_hosts, [Default::default()]);
    operator.grant("acme", hosts(None, &[]), &["allowed_hosts"]).await.unwrap();
    assert_eq!(rules_of(&rig, &acme).await.allowed_hosts, []);
}

#[tokio::test]
async fn a_bad_list_is_refused_by_name() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    for (policy, words) in [
        (hosts(Some(&["https://shop.test"]), &[]), "allowed_hosts has a bad entry: \"https://shop.test\""),
        (hosts(None, &["shop.*"]), "denied_hosts has a bad entry: \"shop.*\""),
        (hosts(None, &["a.test"; 257]), "the limit is 256"),
    ] {
        let refusal = assert_fails(operator.grant("", policy, &[]).await, Code::InvalidArgument, "INVALID_POLICY");
        assert!(refusal.message().contains(words), "{}", refusal.message());
    }
}

#[tokio::test]
async fn tenants_with_the_longest_lists_are_all_listed_in_pages_that_fit() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let names: Vec<_> = (0..256).map(|number| format!("n{number}.{}test", ("a".repeat(59) + ".").repeat(4))).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    for number in 0..20 {
        operator.create_tenant(&format!("t{number}"), hosts(Some(&names), &names)).await.unwrap();
    }
    let page = async |page_token| {
        let request = operator.signed(ListTenantsRequest { page_size: 0, page_token });
        operator.tenants().list_tenants(request).await.unwrap().into_inner()
    };
    let first = page(String::new()).await;
    let second = page(first.next_page_token).await;
    assert_eq!((first.tenants.len() + second.tenants.len(), second.next_page_token.as_str()), (21, ""));
}
