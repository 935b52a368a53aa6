use coilpen_store::*;

use crate::fixture::*;

on_both!(a_name_has_one_tenant, tenants_are_paged_by_name, a_policy_is_set_only_over_what_was_read);

async fn a_name_has_one_tenant(fixture: &Fixture) {
    let (store, operator) = fixture.open().await;
    let acme = Tenant { granted_policy: vec![0, 255], ..Tenant::new("acme", 2) };
    assert!(store.create_tenant(&acme, &by(&operator, 2)).await.unwrap());
    assert!(!store.create_tenant(&Tenant::new("acme", 3), &by(&operator, 3)).await.unwrap());

    assert_eq!(store.tenant_named("acme").await.unwrap().as_ref(), Some(&acme));
    assert_eq!(store.tenant_named("other").await.unwrap(), None);
    let created =
        Change { action: Action::CreateTenant, subject_id: acme.id.to_string(), attribution: by(&operator, 2) };
    assert_eq!(store.changes(&acme.id).await.unwrap(), [created]);
}

async fn tenants_are_paged_by_name(fixture: &Fixture) {
    let (store, _) = fixture.open().await;
    for name in ["zeta", "alpha", "mu"] {
        tenant(&store, name).await;
    }
    let names = async |after| Vec::from_iter(store.tenants(after, 3).await.unwrap().into_iter().map(|it| it.name));
    assert_eq!(names(None).await, ["alpha", "first", "mu"]);
    assert_eq!(names(Some("mu")).await, ["zeta"]);
}

async fn a_policy_is_set_only_over_what_was_read(fixture: &Fixture) {
    let (store, operator) = fixture.open().await;
    // As the migration leaves a tenant that came before it.
    fixture.sql("UPDATE tenants SET granted_policy = NULL, own_policy = NULL").await;
    let stale = store.tenant(&operator.tenant).await.unwrap();
    assert!(store.set_policy(&stale, PolicyLayer::Granted, &[1], &by(&operator, 2)).await.unwrap());
    assert!(!store.set_policy(&stale, PolicyLayer::Own, &[2], &by(&operator, 3)).await.unwrap());
    let fresh = store.tenant(&operator.tenant).await.unwrap();
    assert!(store.set_policy(&fresh, PolicyLayer::Own, &[3], &by(&operator, 4)).await.unwrap());

    let last = store.tenant(&operator.tenant).await.unwrap();
    assert_eq!((last.granted_policy, last.own_policy), (vec![1], vec![3]));
    let actions = Vec::from_iter(store.changes(&last.id).await.unwrap().into_iter().map(|change| change.action));
    assert_eq!(actions[2..], [Action::UpdateGrantedPolicy, Action::UpdateOwnPolicy]);
}
