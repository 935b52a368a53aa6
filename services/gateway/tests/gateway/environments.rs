//! Creating, reading, changing and deleting environments.

use coilpen_proto::{
    internal::make_build_request::Basis,
    v1::{stream_create_environment_response::Step, *},
};
use futures_util::{TryStreamExt, future::join_all};
use tonic::Code;

use crate::{environment_calls::*, rig::*};

#[tokio::test]
async fn a_name_is_normalised_wherever_it_is_given() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let created = client.create_env(new_env("My  Geo", &[" b ", "a==2 --hash=sha256:00"])).await.unwrap();
    assert_eq!((&*created.name, &created.requirements, created.package_count), ("my-geo", &strings(&["b", "a==2"]), 2));
    assert_eq!(client.env("MY GEO").await.unwrap(), created);
    let execution = client.execute(within("my--geo")).await.unwrap();
    assert_eq!([execution.environment, execution.build_digest], [created.name, created.build_digest]);
    assert_fails(client.create_env(new_env("my geo", &[])).await, Code::AlreadyExists, "ENVIRONMENT_EXISTS");
}

#[tokio::test]
async fn default_can_be_read_and_never_changed_or_shadowed() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    assert_eq!(client.env("").await.unwrap().build_digest, "b111d");
    assert_eq!(client.lock("default").await.unwrap(), "lock of b111d");
    let six = InstalledPackage { name: "six".into(), version: "1".into(), requested: true };
    assert_eq!(client.packages("default", 0, "").await.unwrap().packages, [six]);
    for name in ["default", " Default_"] {
        assert_fails(client.create_env(new_env(name, &[])).await, Code::FailedPrecondition, "DEFAULT_IS_FIXED");
        assert_fails(client.update_env(edit(name, &["a"], &[])).await, Code::FailedPrecondition, "DEFAULT_IS_FIXED");
        assert_fails(client.delete_env(name, true).await, Code::FailedPrecondition, "DEFAULT_IS_FIXED");
        assert_eq!(client.digest_in(name).await.unwrap(), "b111d");
    }
}

#[tokio::test]
async fn bad_input_is_refused_before_any_build() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let geo = || new_env("geo", &["a"]);
    for (request, reason) in [
        (new_env("", &[]), "INVALID_NAME"),
        (new_env("a/b", &[]), "INVALID_NAME"),
        (new_env("geo", &["--no-index"]), "INVALID_REQUIREMENT"),
        (new_env("geo", &["a\nb"]), "INVALID_REQUIREMENT"),
        (new_env("geo", &["a"; 1001]), "INVALID_REQUIREMENT"),
        (CreateEnvironmentRequest { lock: "a==1".into(), ..geo() }, "INVALID_REQUIREMENT"),
        (CreateEnvironmentRequest { description: "\x1b[2J".into(), ..geo() }, "INVALID_DESCRIPTION"),
        (CreateEnvironmentRequest { python_version: "3\0".into(), ..geo() }, "INVALID_PYTHON_VERSION"),
    ] {
        assert_fails(client.create_env(request).await, Code::InvalidArgument, reason);
    }
    assert_fails(client.update_env(edit("geo", &[], &[])).await, Code::InvalidArgument, "FIELD_MISSING");
    assert_fails(client.update_env(edit("geo", &["A"], &["a"])).await, Code::InvalidArgument, "INVALID_REQUIREMENT");
    assert_fails(client.update_env(edit("geo", &["a"], &[])).await, Code::NotFound, "ENVIRONMENT_NOT_FOUND");
    assert!(rig.builds.with(|shelf| shelf.makes.is_empty()));
}

#[tokio::test]
async fn every_listing_is_paged() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    for name in ["zoo", "art"] {
        client.create_env(new_env(name, &["b", "a"])).await.unwrap();
    }
    let (mut names, mut token) = (Vec::new(), String::new());
    for _ in 0..3 {
        let page = client.list_envs(1, &token).await.unwrap();
        names.extend(page.environments.into_iter().map(|it| it.name));
        token = page.next_page_token;
    }
    assert_eq!((names, &*token), (strings(&["default", "art", "zoo"]), ""));

    let next = client.packages("art", 1, "").await.unwrap().next_page_token;
    assert_eq!(client.packages("art", 1, &next).await.unwrap().packages[0].name, "b");
    client.update_env(edit("art", &["c"], &[])).await.unwrap();
    assert_fails(client.packages("art", 1, &next).await, Code::InvalidArgument, "INVALID_PAGE_TOKEN");
    assert_eq!(client.pythons(1, &client.pythons(1, "").await.next_page_token).await.versions, ["3.9.2"]);
}

#[tokio::test]
async fn an_update_replaces_adds_and_removes_on_the_basis_of_the_old_lock() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    client.create_env(new_env("geo", &["Geo_Kit==1", "b", "c"])).await.unwrap();
    let lock = client.lock("geo").await.unwrap();
    let updated = client.update_env(edit("geo", &["geo.kit==2", "d"], &["B>=1"])).await.unwrap();
    assert_eq!(updated.requirements, ["c", "geo.kit==2", "d"]);
    assert_eq!(rig.builds.with(|shelf| shelf.makes[1].basis.clone()), Some(Basis::PreviousLock(lock)));

    let unasked = client.update_env(edit("geo", &[], &["b"])).await;
    assert!(
        assert_fails(unasked, Code::FailedPrecondition, "PACKAGE_NOT_REQUESTED").message().contains("c, geo-kit, d")
    );
    let describe = UpdateEnvironmentRequest { description: Some("Maps".into()), ..edit("geo", &[], &[]) };
    let described = client.update_env(describe).await.unwrap();
    assert_eq!([&*described.description, &described.build_digest], ["Maps", &updated.build_digest]);
    assert_eq!(rig.builds.with(|shelf| shelf.makes.len()), 2);
    let older = UpdateEnvironmentRequest { python_version: Some("3.9".into()), ..edit("geo", &[], &[]) };
    assert_eq!(client.update_env(older).await.unwrap().python_version, "3.9.2");
}

#[tokio::test]
async fn a_stream_reports_progress_and_a_lock_gives_the_same_build() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let first = client.create_env(new_env("first", &["a==3"])).await.unwrap();
    let twin = CreateEnvironmentRequest { lock: client.lock("first").await.unwrap(), ..new_env("twin", &[]) };
    let steps: Vec<_> = client.stream_create(twin).await.map_ok(|it| it.step.unwrap()).try_collect().await.unwrap();
    let [Step::Progress(line), Step::Done(done)] = &steps[..] else { panic!("{steps:?}") };
    let twin = done.environment.clone().unwrap();
    assert_eq!((&**line, done.build_reused), ("resolving", true));
    assert_eq!((twin.build_digest, twin.requirements), (first.build_digest, strings(&["a"])));
}

#[tokio::test]
async fn a_build_that_fails_or_is_dropped_or_drained_changes_nothing() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    client.create_env(new_env("geo", &["a"])).await.unwrap();
    let before = client.list_envs(0, "").await.unwrap();

    let failed = client.update_env(edit("geo", &["absent"], &[])).await;
    assert_eq!(assert_fails(failed, Code::FailedPrecondition, "UNRESOLVABLE").message(), "absent is not on the index");
    let broken = client.create_env(new_env("new", &["unlucky"])).await;
    assert!(!assert_fails(broken, Code::Internal, "ENV_MANAGER_FAILED").message().contains("/srv"));

    rig.builds.with(|shelf| shelf.held = true);
    let mut steps = client.stream_update(edit("geo", &["b"], &[])).await;
    steps.message().await.unwrap();
    drop(steps);
    rig.builds.until(|shelf| shelf.building == 0).await;
    let (drained, ()) = tokio::join!(client.create_env(new_env("new", &[])), async {
        rig.builds.until(|shelf| shelf.building == 1).await;
        client.gateway.drain(NEVER).await;
    });
    assert_fails(drained, Code::Unavailable, "DRAINING");
    assert_eq!(client.list_envs(0, "").await.unwrap(), before);
}

#[tokio::test]
async fn updates_through_two_gateways_at_once_lose_nothing() {
    let rig = Rig::new().await;
    let clients = [rig.ready().await, rig.ready().await];
    clients[0].create_env(new_env("geo", &["old"])).await.unwrap();
    rig.builds.with(|shelf| shelf.held = true);
    let edits =
        [edit("geo", &["a"], &[]), edit("geo", &["b"], &[]), edit("geo", &["c"], &[]), edit("geo", &[], &["old"])];
    let updates = join_all(edits.into_iter().zip(clients.iter().cycle()).map(|(it, client)| client.update_env(it)));
    let (outcomes, ()) = tokio::join!(updates, async {
        rig.builds.until(|shelf| shelf.building == 4).await;
        rig.builds.with(|shelf| shelf.held = false);
    });
    assert!(outcomes.iter().all(Result::is_ok), "{outcomes:?}");
    assert_eq!(clients[1].env("geo").await.unwrap().build_digest, "3.12.1 a==1 b==1 c==1");
}

#[tokio::test]
async fn deleting_takes_confirmation_and_an_update_in_flight_does_not_undo_it() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let geo = client.create_env(new_env("geo", &[])).await.unwrap();
    assert_fails(client.delete_env("geo", false).await, Code::FailedPrecondition, "CONFIRMATION_REQUIRED");
    rig.builds.with(|shelf| shelf.held = true);
    let (late, ()) = tokio::join!(client.update_env(edit("geo", &["a"], &[])), async {
        rig.builds.until(|shelf| shelf.building == 1).await;
        assert_eq!(client.delete_env("geo", true).await.unwrap(), geo);
        rig.builds.with(|shelf| shelf.held = false);
    });
    assert_fails(late, Code::NotFound, "ENVIRONMENT_NOT_FOUND");
    assert_fails(client.env("geo").await, Code::NotFound, "ENVIRONMENT_NOT_FOUND");
}

#[tokio::test]
async fn a_tenants_builds_are_bounded_and_hold_up_no_other_tenant() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let other = client.new_tenant("other", TenantPolicy::default()).await;
    rig.builds.with(|shelf| shelf.held = true);
    let mut streams = Vec::new();
    for n in 0..16 {
        streams.push(client.stream_create(new_env(&format!("e{n}"), &[])).await);
        streams[n].message().await.unwrap();
    }
    assert_fails(client.create_env(new_env("more", &[])).await, Code::ResourceExhausted, "TOO_MANY_BUILDS");
    assert_eq!(rig.builds.with(|shelf| shelf.building), 2);
    let first = other.stream_create(new_env("own", &[])).await.message().await.unwrap().unwrap();
    assert_eq!(first.step, Some(Step::Progress("resolving".into())));
}

#[tokio::test]
async fn a_tenant_has_at_most_a_hundred_environments() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    for n in 0..100 {
        client.create_env(new_env(&format!("e{n}"), &[])).await.unwrap();
    }
    assert_fails(client.create_env(new_env("more", &[])).await, Code::FailedPrecondition, "TOO_MANY_ENVIRONMENTS");
    client.delete_env("e0", true).await.unwrap();
    client.create_env(new_env("more", &[])).await.unwrap();
}
