use coilpen_store::*;
use futures_util::future::join_all;

use crate::fixture::*;

on_both!(
    a_name_is_unique_within_its_tenant,
    creations_that_race_do_not_pass_the_cap,
    only_what_was_read_is_replaced_or_deleted,
    a_build_is_wanted_while_anything_names_it_and_for_a_time_after,
    package_settings_are_set_only_over_what_was_read,
);

fn environment(token: &Token, name: &str) -> Environment {
    Environment {
        id: EnvironmentId::generate(),
        tenant: token.tenant.clone(),
        name: name.into(),
        description: "Åse's".into(),
        python_request: String::new(),
        python_version: "3.12.1".into(),
        requirements: vec!["a>=1, <2".into(), "b".into()],
        packages: vec![("a".into(), "1.0".into()), ("b".into(), "2".into())],
        build_digest: format!("digest of {name}"),
        create_time: 2,
        update_time: 2,
        revision: 0,
    }
}

async fn create(store: &Store, token: &Token, name: &str) -> Environment {
    let new = environment(token, name);
    assert_eq!(store.create_environment(&new, "lock", 9, &by(token, 2)).await.unwrap(), Created::New);
    new
}

async fn a_name_is_unique_within_its_tenant(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    let (geo, art) = (create(&store, &token, "geo").await, create(&store, &token, "art").await);
    let again = store.create_environment(&environment(&token, "geo"), "", 9, &by(&token, 3)).await;
    assert_eq!(again.unwrap(), Created::NameTaken);
    let other = tenant(&store, "other").await;
    create(&store, &other, "geo").await;

    assert_eq!(store.environment_and_lock(&token.tenant, "geo").await.unwrap(), Some((geo.clone(), "lock".into())));
    assert_eq!(store.environment(&other.tenant, "art").await.unwrap(), None);
    assert_eq!(store.environments(&token.tenant, "", 1).await.unwrap(), [art]);
    assert_eq!(store.environments(&token.tenant, "art", 5).await.unwrap(), [geo]);
}

async fn creations_that_race_do_not_pass_the_cap(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    let create = async |n: u32| {
        store.create_environment(&environment(&token, &n.to_string()), "", 3, &by(&token, 2)).await.unwrap()
    };
    let outcomes = join_all((0..8).map(create)).await;
    assert_eq!(outcomes.iter().filter(|&&outcome| outcome == Created::TooMany).count(), 5);
    assert_eq!(fixture.count("environments").await, 3);
}

async fn only_what_was_read_is_replaced_or_deleted(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    let (old, by) = (create(&store, &token, "geo").await, by(&token, 3));
    let new = Environment { requirements: vec![], packages: vec![], update_time: 3, ..old.clone() };
    assert!(store.replace_environment(&old, &new, "new lock", &by).await.unwrap());
    assert!(!store.replace_environment(&old, &old, "stale", &by).await.unwrap());
    assert!(!store.delete_environment(&old, &by).await.unwrap());
    let (current, lock) = store.environment_and_lock(&token.tenant, "geo").await.unwrap().unwrap();
    assert_eq!((&current, &*lock), (&Environment { revision: 1, ..new }, "new lock"));
    assert!(store.delete_environment(&current, &by).await.unwrap());

    let actions = Vec::from_iter(store.changes(&token.tenant).await.unwrap().into_iter().map(|change| change.action));
    assert_eq!(actions[2..], [Action::CreateEnvironment, Action::UpdateEnvironment, Action::DeleteEnvironment]);
    create(&store, &token, "geo").await;
    assert!(!store.replace_environment(&old, &old, "for its namesake", &by).await.unwrap());
}

async fn a_build_is_wanted_while_anything_names_it_and_for_a_time_after(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    create(&store, &token, "kept").await;
    store.delete_environment(&create(&store, &token, "gone").await, &by(&token, 10)).await.unwrap();
    put(&store, Record { build_digest: "queued".into(), ..queued(&token) }).await;
    let progress = Progress { end_time: Some(3), ..Progress::default() };
    put(&store, Record { build_digest: "ended".into(), progress, ..queued(&token) }).await;

    let wanted = async |since| {
        let mut digests = store.wanted_builds(since).await.unwrap();
        digests.sort();
        digests
    };
    store.forget_retired_builds(10).await.unwrap();
    assert_eq!(wanted(10).await, ["digest of gone", "digest of kept", "queued"]);
    assert_eq!(wanted(11).await, ["digest of kept", "queued"]);
    store.forget_retired_builds(11).await.unwrap();
    assert_eq!(fixture.count("retired_builds").await, 0);
}

async fn package_settings_are_set_only_over_what_was_read(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    assert_eq!(store.package_settings(&token.tenant).await.unwrap(), PackageSettings::default());
    let set = async |byte, revision| {
        let settings = PackageSettings { encoded: vec![0, byte], revision };
        store.set_package_settings(&token.tenant, &settings, PolicyLayer::Own, &by(&token, 2)).await.unwrap()
    };
    assert_eq!([set(1, 0).await, set(2, 0).await, set(3, 1).await], [true, false, true]);
    let last = store.package_settings(&token.tenant).await.unwrap();
    assert_eq!(last, PackageSettings { encoded: vec![0, 3], revision: 2 });
}
