use coilpen_store::*;

use crate::fixture::*;

on_both!(
    only_the_right_secret_finds_a_token,
    a_token_ends_when_it_expires,
    a_revoked_token_stays_revoked,
    tokens_are_paged_newest_first_with_or_without_the_operators,
    a_revocation_is_made_and_logged_once,
    a_change_that_cannot_be_logged_is_not_made,
    an_unknown_scope_allows_nothing
);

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

async fn add(store: &Store, operator: &Token, scope: Scope) -> Token {
    let token = Token { id: TokenId::generate(), scopes: vec![scope], expire_time: Some(50), ..operator.clone() };
    store.create_token(&token, TokenHash::of(token.id.as_str().as_bytes()), &by(operator, 2)).await.unwrap();
    token
}

async fn tokens_are_paged_newest_first_with_or_without_the_operators(fixture: &Fixture) {
    let (store, operator) = fixture.open().await;
    tenant(&store, "second").await;
    let (run, admin) = (add(&store, &operator, Scope::Run).await, add(&store, &operator, Scope::Admin).await);
    let page = async |filter, after| store.tokens(&operator.tenant, filter, after, 2).await.unwrap();
    assert_eq!(page(TokenFilter::All, None).await, [admin.clone(), run.clone()]);
    assert_eq!(page(TokenFilter::All, Some(&admin.id)).await, [run.clone(), operator.clone()]);
    assert_eq!(page(TokenFilter::NotOperators, Some(&run.id)).await, []);
}

async fn a_revocation_is_made_and_logged_once(fixture: &Fixture) {
    let (store, operator) = fixture.open().await;
    let token = add(&store, &operator, Scope::Run).await;
    for time in [3, 4] {
        store.revoke_token(&token, &by(&operator, time)).await.unwrap();
    }
    assert_eq!(store.token(&token.id).await.unwrap().unwrap().revoke_time, Some(3));
    let change = |action, time| Change { action, subject_id: token.id.to_string(), attribution: by(&operator, time) };
    let changes = store.changes(&token.tenant).await.unwrap();
    assert_eq!(changes[2..], [change(Action::CreateToken, 2), change(Action::RevokeToken, 3)]);
}

async fn a_change_that_cannot_be_logged_is_not_made(fixture: &Fixture) {
    let (store, operator) = fixture.open().await;
    fixture.sql("DROP TABLE admin_changes").await;
    assert!(store.revoke_token(&operator, &by(&operator, 2)).await.is_err());
    assert_eq!(store.token(&operator.id).await.unwrap(), Some(operator));
}

async fn an_unknown_scope_allows_nothing(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    fixture.sql("UPDATE tokens SET scopes = 'later run'").await;
    assert_eq!(store.token(&token.id).await.unwrap().unwrap().scopes, [Scope::Run]);
}
