use bytes::Bytes;
use coilpen_store::*;

use crate::fixture::*;

on_both!(
    a_blob_goes_with_its_version,
    a_listing_keeps_to_its_shelf_and_its_prefix,
    racing_writers_stay_within_the_room,
    a_held_version_is_its_writers_alone_until_it_is_judged_and_released,
    a_release_does_not_undo_a_later_write,
);

const AMPLE: ArtifactRoom = ArtifactRoom { count: 100, bytes: 1 << 30 };
const LARGE: usize = 100_000;

fn shelf(token: &Token) -> Shelf<'_> {
    Shelf { tenant: &token.tenant, bot_id: "bot", thread_id: "", held_for: None }
}

async fn write_within(store: &Store, shelf: Shelf<'_>, path: &str, size: usize, room: ArtifactRoom) -> bool {
    // The size serves as the time too, so a larger version is a later one.
    let artifact =
        Artifact { path: path.into(), size_bytes: size as i64, update_time: size as i64, ..Default::default() };
    store.put_artifact(shelf, &artifact, vec![7; size].into(), room).await.unwrap()
}

async fn write(store: &Store, shelf: Shelf<'_>, path: &str, size: usize) {
    assert!(write_within(store, shelf, path, size, AMPLE).await);
}

async fn listed(store: &Store, shelf: Shelf<'_>, filter: ArtifactFilter<'_>) -> Vec<String> {
    let all = store.artifacts(shelf, filter, 10).await.unwrap();
    all.iter().map(|it| format!("{}:{}", it.path, it.size_bytes)).collect()
}

async fn a_blob_goes_with_its_version(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    write(&store, shelf(&token), "a", LARGE).await;
    let first = store.artifact(shelf(&token), "a").await.unwrap().unwrap();
    assert_eq!(store.read_artifact(&first, 5..7).await.unwrap(), Some(Bytes::from_static(&[7, 7])));
    for (path, size) in [("a", LARGE + 1), ("b", LARGE + 2), ("c", LARGE + 3), ("d", 0)] {
        write(&store, shelf(&token), path, size).await;
    }
    assert_eq!((store.read_artifact(&first, 0..1).await.unwrap(), fixture.blob_count()), (None, 3));

    assert!(store.delete_artifact(shelf(&token), "a").await.unwrap());
    assert!(!store.delete_artifact(shelf(&token), "a").await.unwrap());
    for (limit, expired) in [(1, 1), (9, 1), (9, 0)] {
        assert_eq!(store.expire_artifacts(LARGE as i64 + 3, limit).await.unwrap(), expired);
    }
    assert_eq!((fixture.count("artifacts").await, fixture.blob_count()), (1, 1));
}

async fn a_listing_keeps_to_its_shelf_and_its_prefix(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    for path in ["é%/b", "é%/a", "éx/a", "É%/a"] {
        write(&store, shelf(&token), path, 1).await;
    }
    let filter = ArtifactFilter { prefix: "é%", ..Default::default() };
    assert_eq!(listed(&store, shelf(&token), filter).await, ["é%/a:1", "é%/b:1"]);
    assert_eq!(listed(&store, shelf(&token), ArtifactFilter { after: "é%/a", ..filter }).await, ["é%/b:1"]);
    let (other, id) = (tenant(&store, "second").await, ExecutionId::generate());
    assert!(listed(&store, shelf(&token), ArtifactFilter { execution: Some(&id), ..filter }).await.is_empty());
    for elsewhere in [shelf(&other), Shelf { thread_id: "t", ..shelf(&token) }, Shelf { bot_id: "", ..shelf(&token) }] {
        assert!(listed(&store, elsewhere, filter).await.is_empty());
    }
}

async fn racing_writers_stay_within_the_room(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    let room = ArtifactRoom { count: 2, bytes: LARGE as i64 + 1 };
    let attempt = |path, size| write_within(&store, shelf(&token), path, size, room);
    let saved: [bool; 3] = tokio::join!(attempt("a", LARGE), attempt("b", LARGE), attempt("c", LARGE)).into();
    assert_eq!((saved.iter().filter(|&&saved| saved).count(), fixture.blob_count()), (1, 1));
    let outcomes = [attempt("d", 0).await, attempt("e", 0).await, attempt("d", 1).await, attempt("d", 2).await];
    assert_eq!(outcomes, [true, false, true, false]);
    assert_eq!(store.artifact(shelf(&token), "d").await.unwrap().unwrap().artifact.size_bytes, 1);
}

async fn a_held_version_is_its_writers_alone_until_it_is_judged_and_released(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    let (allowed, denied, all) = (ExecutionId::generate(), ExecutionId::generate(), ArtifactFilter::default());
    let held = |id| Shelf { held_for: Some(id), ..shelf(&token) };
    write(&store, shelf(&token), "a", 1).await;
    write(&store, held(&allowed), "a", 2).await;
    write(&store, held(&denied), "a", LARGE).await;
    assert_eq!(listed(&store, shelf(&token), all).await, ["a:1"]);
    assert_eq!(listed(&store, held(&allowed), all).await, ["a:2"]);
    assert_eq!(store.artifact(held(&allowed), "a").await.unwrap().unwrap().artifact.size_bytes, 2);
    assert_eq!(store.artifact_holders(Some(&token.tenant)).await.unwrap().len(), 2);

    assert_eq!(store.submit_artifacts(&token.tenant, &allowed).await.unwrap().len(), 1);
    write(&store, held(&allowed), "late", LARGE).await;
    store.release_artifacts(&token.tenant, &allowed).await.unwrap();
    store.withhold_artifacts(&token.tenant, &denied).await.unwrap();
    assert_eq!(listed(&store, shelf(&token), all).await, ["a:2"]);
    assert_eq!((store.artifact_holders(None).await.unwrap(), fixture.blob_count()), (vec![], 0));
}

async fn a_release_does_not_undo_a_later_write(fixture: &Fixture) {
    let ((store, token), id) = (fixture.open().await, ExecutionId::generate());
    write(&store, Shelf { held_for: Some(&id), ..shelf(&token) }, "a", 1).await;
    store.submit_artifacts(&token.tenant, &id).await.unwrap();
    write(&store, shelf(&token), "a", 2).await;
    store.release_artifacts(&token.tenant, &id).await.unwrap();
    assert_eq!(listed(&store, shelf(&token), ArtifactFilter::default()).await, ["a:2"]);
}
