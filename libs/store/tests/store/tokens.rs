use coilpen_store::*;

use crate::fixture::*;

on_both!(only_the_right_secret_finds_a_token, a_token_ends_when_it_expires, a_revoked_token_stays_revoked);

async fn only_the_right_secret_finds_a_token(fixture: &Fixture) {
    let (store, first) = fixture.open().await;
    assert_ne!(tenant(&store, "second").await.tenant, first.tenant);
    assert_eq!(store.live_token(TokenHash::of(b"first"), 1).await.unwrap(), Some(first));
    assert_eq!(store.live_token(TokenHash::of(b"First"), 1).await.unwrap(), None);
}

async fn a_token_ends_when_it_expires(fixture: &Fixture) {
    let (store, _) = fixture.open().await;
    fixture.sql("UPDATE tokens SET expire_time = 100").await;
    assert_eq!(store.live_token(TokenHash::of(b"first"), 99).await.unwrap().unwrap().expire_time, Some(100));
    assert_eq!(store.live_token(TokenHash::of(b"first"), 100).await.unwrap(), None);
}

async fn a_revoked_token_stays_revoked(fixture: &Fixture) {
    let (store, _) = fixture.open().await;
    fixture.sql("UPDATE tokens SET revoke_time = 2").await;
    store.ensure_operator_token("first", TokenHash::of(b"first"), 3).await.unwrap();
    assert_eq!(store.live_token(TokenHash::of(b"first"), 4).await.unwrap(), None);
}
