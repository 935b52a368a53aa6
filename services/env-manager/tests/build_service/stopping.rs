//! Builds that are dropped, late, queued or the same as another.

use std::{
    fs::{self, File},
    path::PathBuf,
    time::Duration,
};

use coilpen_proto::internal::MakeBuildRequest;
use coilpen_sandbox::Tier;

use crate::{
    host::{Host, Made, eventually, from_lock, from_source, hear, made, request},
    index::Index,
};

/// A host on which every download waits until the index is told otherwise.
async fn stalled_host() -> (Host, Index) {
    let host = Host::new();
    let index = Index::public(host.path("wheels")).await;
    host.use_index(&index.url());
    index.behave(|it| it.stalls = true);
    (host, index)
}

#[tokio::test]
async fn a_dropped_build_leaves_nothing_and_can_be_made_later() {
    let (host, index) = stalled_host().await;
    let steps = host.start().make_build(request(&["alpha"])).await.unwrap();
    eventually(|| index.was_asked_for("/files/")).await;
    assert_eq!(host.builds().len(), 1);
    drop(steps);
    eventually(|| host.builds().is_empty()).await;
    index.behave(|it| it.stalls = false);
    assert!(!host.make(request(&["alpha"])).await.unwrap().reused);
}

#[tokio::test]
async fn dropping_a_source_build_kills_its_backend_on_either_tier() {
    for tier in Tier::ALL {
        let mut host = Host::new();
        host.config.isolation.tier = Some(tier);
        let hang = "import fcntl, os, time\nfile = open(target / 'new', 'w')\nfcntl.flock(file, fcntl.LOCK_EX)\n\
                    os.rename(target / 'new', target / 'held')\ntime.sleep(900)";
        host.add_sdist("gamma", hang, &[]);
        let steps = host.start().make_build(from_source(&["gamma"])).await.unwrap();
        let held = || -> Option<PathBuf> {
            Some(host.path("builds").join(host.builds().pop()?).join("build/site-packages/held"))
        };
        eventually(|| held().is_some_and(|path| path.exists())).await;
        let file = File::open(held().unwrap()).unwrap();
        assert!(file.try_lock().is_err());
        drop(steps);
        eventually(|| file.try_lock().is_ok() && host.builds().is_empty()).await;
    }
}

#[tokio::test]
async fn a_build_that_never_ends_is_stopped_at_the_limit() {
    let (mut host, _index) = stalled_host().await;
    host.config.build_timeout = Duration::from_millis(300);
    assert!(host.refusal(request(&["alpha"]), "BUILD_FAILED").await.contains("longer than the limit of 300ms"));
    assert!(host.builds().is_empty());
}

#[tokio::test]
async fn identical_requests_install_once_even_across_services() {
    let (host, index) = stalled_host().await;
    let lock = Host::new().make(request(&["alpha"])).await.unwrap().lock;
    let first = host.start().make_build(from_lock(&lock)).await.unwrap().into_inner();
    eventually(|| index.was_asked_for("/files/")).await;
    let mut second = host.start().make_build(from_lock(&lock)).await.unwrap().into_inner();
    hear(&mut second, "Waiting for another build").await;
    index.behave(|it| it.stalls = false);
    let (first, second) = (made(first).await.unwrap(), made(second).await.unwrap());
    assert_eq!((first.reused, second.reused), (false, true));
    assert_eq!(host.builds(), [second.digest()]);
    assert_eq!(fs::read_dir(host.path("builds")).unwrap().count(), 2, "only the build and the notes");
}

#[tokio::test]
async fn builds_queue_and_one_tenant_cannot_take_every_slot() {
    let (mut host, index) = stalled_host().await;
    host.config.max_running_builds = 2.try_into().unwrap();
    let mut client = host.start();
    let mut begin = async |tenant: &str, first_words| {
        let asked = MakeBuildRequest { tenant_id: tenant.into(), ..request(&["beta"]) };
        let mut steps = client.make_build(asked).await.unwrap().into_inner();
        assert!(format!("{:?}", steps.message().await.unwrap()).contains(first_words), "{tenant}");
        steps
    };
    let waiting = "Waiting for other builds";
    let all = [
        begin("a", "Resolving").await,
        begin("a", waiting).await,
        begin("b", "Resolving").await,
        begin("c", waiting).await,
    ];
    index.behave(|it| it.stalls = false);
    for steps in all {
        assert_eq!(made(steps).await.unwrap().packages(), ["beta 2.0"]);
    }
}
