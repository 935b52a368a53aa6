use std::{fs, time::Duration};

use coilpen_proto::v1::*;
use coilpen_store::Action;
use futures_util::{StreamExt, TryStreamExt, future::join_all};
use tonic::Code;

use crate::{executor::*, rig::*, tenancy::*};

#[track_caller]
fn assert_invalid<T>(answer: Answer<T>) {
    assert_fails(answer, Code::Unauthenticated, "TOKEN_INVALID");
}

#[tokio::test]
async fn a_secret_is_shown_once_and_stored_nowhere() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let (holder, token) =
        operator.mint(CreateTokenRequest { name: "ci-runner".into(), ..Default::default() }).await.unwrap();
    assert_eq!(holder.run().await.status(), Status::Succeeded);
    assert_eq!((token.state(), &*token.tenant, token.expire_time), (TokenState::Active, "default", None));
    assert_eq!(operator.tokens("", 0, "").await.unwrap().tokens[0], token);

    let files = fs::read_dir(rig.config.admin_token_path.parent().unwrap()).unwrap();
    let bytes: Vec<u8> = files.filter_map(|file| fs::read(file.unwrap().path()).ok()).flatten().collect();
    let stored = String::from_utf8_lossy(&bytes);
    assert!(stored.contains("ci-runner") && !stored.contains(holder.authorization.rsplit('_').next().unwrap()));
}

#[tokio::test]
async fn an_administrator_mints_nothing_wider_or_longer_lived_than_its_own_token() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let lasting = |ttl, scope| CreateTokenRequest { ttl: seconds(ttl), ..token_for("", scope) };
    let (admin, own) = operator.mint(lasting(3600, Scope::Admin)).await.unwrap();

    assert_fails(admin.mint(token_for("", Scope::Operator)).await, Code::PermissionDenied, "SCOPE_MISSING");
    assert_fails(admin.mint(lasting(3601, Scope::Run)).await, Code::PermissionDenied, "NOT_GRANTED");
    assert_eq!(admin.mint(token_for("", Scope::Admin)).await.unwrap().1.expire_time, own.expire_time);
    let (_, brief) = admin.mint(lasting(60, Scope::Run)).await.unwrap();
    assert_eq!(brief.expire_time.unwrap().seconds - brief.create_time.unwrap().seconds, 60);

    let (rotating, _) = operator.mint(lasting(3600, Scope::Operator)).await.unwrap();
    assert!(rotating.mint(lasting(7200, Scope::Operator)).await.is_ok());
}

#[tokio::test]
async fn an_administrator_cannot_see_or_revoke_an_operators_token_in_its_own_tenant() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let (admin, own) = operator.mint(token_for("default", Scope::Admin)).await.unwrap();
    assert_eq!(admin.tokens("", 0, "").await.unwrap().tokens, [own]);
    assert_fails(admin.revoke(rig.admin().await.id.as_str()).await, Code::NotFound, "TOKEN_NOT_FOUND");
    assert_eq!(operator.tokens("", 0, "").await.unwrap().tokens.len(), 2);
}

#[tokio::test]
async fn a_bad_request_for_a_token_is_refused_by_name() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let negative = Some(coilpen_proto::time::Duration { seconds: -5, nanos: 0 });
    for (request, reason) in [
        (CreateTokenRequest { name: "a\nb".into(), ..Default::default() }, "INVALID_NAME"),
        (CreateTokenRequest { tenant: "a\0".into(), ..Default::default() }, "INVALID_NAME"),
        (CreateTokenRequest { scopes: vec![0], ..Default::default() }, "INVALID_SCOPES"),
        (CreateTokenRequest { scopes: vec![1, 99], ..Default::default() }, "INVALID_SCOPES"),
        (CreateTokenRequest { ttl: seconds(0), ..Default::default() }, "INVALID_TTL"),
        (CreateTokenRequest { ttl: negative, ..Default::default() }, "INVALID_TTL"),
        (CreateTokenRequest { ttl: seconds(1 << 62), ..Default::default() }, "INVALID_TTL"),
    ] {
        assert_fails(operator.mint(request).await, Code::InvalidArgument, reason);
    }
    assert_fails(operator.revoke("").await, Code::InvalidArgument, "FIELD_MISSING");
    assert_fails(operator.revoke("no\0such").await, Code::NotFound, "TOKEN_NOT_FOUND");
    assert_eq!(operator.tokens("", 0, "").await.unwrap().tokens.len(), 1);
}

#[tokio::test]
async fn a_revocation_ends_open_calls_at_once_and_leaves_their_executions_running() {
    let mut rig = Rig::new().await;
    rig.config.token_trust = NEVER;
    rig.script([started()]);
    let operator = rig.ready().await;
    let (holder, token) = operator.mint(CreateTokenRequest::default()).await.unwrap();
    let id = holder.begin(1).await;
    let mut stream = holder.watch(&id, None).await.unwrap();
    stream.next().await.unwrap().unwrap();

    let (waiting, revoked) = tokio::join!(holder.execute(code("pass")), async {
        rig.executor.until(|state| state.starts.len() == 2).await;
        operator.revoke(&token.id).await.unwrap()
    });
    assert_eq!(revoked.state(), TokenState::Revoked);
    assert_invalid(waiting);
    assert_invalid(holder.get(&id).await);
    rig.executor.with(|state| state.emit(&id, [stdout("after"), returned("1")]));
    assert_eq!(operator.outcome(&id).await.stdout, "after");
    assert_invalid(soon(stream.try_collect::<Vec<_>>()).await);
    assert_eq!(operator.revoke(&token.id).await.unwrap(), revoked);
}

#[tokio::test]
async fn another_gateway_ends_a_revoked_token_and_its_streams_within_five_seconds() {
    let rig = Rig::new().await;
    rig.script([started()]);
    let (here, there) = (rig.ready().await, rig.ready().await);
    let (idle, idle_token) = there.mint(CreateTokenRequest::default()).await.unwrap();
    let (watching, watching_token) = there.mint(CreateTokenRequest::default()).await.unwrap();
    let id = idle.begin(1).await;
    let stream = watching.watch(&id, None).await.unwrap();
    for token in [idle_token, watching_token] {
        here.revoke(&token.id).await.unwrap();
    }

    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(5)).await;
    tokio::time::resume();
    assert_invalid(idle.get(&id).await);
    assert_invalid(soon(stream.try_collect::<Vec<_>>()).await);
}

#[tokio::test]
async fn a_stream_ends_when_its_token_expires() {
    let mut rig = Rig::new().await;
    rig.config.token_trust = OFTEN;
    rig.script([started()]);
    let operator = rig.ready().await;
    let id = operator.begin(1).await;
    // A machine that stalls may let a token expire before its stream is open.
    let mut ttl = Duration::from_millis(200);
    let stream = loop {
        let (holder, _) =
            operator.mint(CreateTokenRequest { ttl: Some(ttl.into()), ..Default::default() }).await.unwrap();
        match holder.watch(&id, None).await {
            Ok(stream) => break stream,
            refused => assert_invalid(refused),
        }
        ttl *= 2;
    };
    assert_invalid(soon(stream.try_collect::<Vec<_>>()).await);
    assert_eq!(operator.tokens("", 0, "").await.unwrap().tokens[0].state(), TokenState::Expired);
}

#[tokio::test]
async fn a_revoked_token_file_stays_revoked_and_removing_it_is_the_way_back_in() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    operator.create_tenant("kept", TenantPolicy::default()).await.unwrap();
    assert_eq!(operator.revoke(rig.admin().await.id.as_str()).await.unwrap().state(), TokenState::Revoked);
    assert_invalid(rig.ready().await.tenant("").await);

    fs::remove_file(&rig.config.admin_token_path).unwrap();
    assert!(rig.ready().await.tenant("kept").await.is_ok());
    assert_invalid(operator.tenant("").await);
}

#[tokio::test]
async fn each_change_is_logged_with_the_token_that_made_it() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    operator.create_tenant("acme", TenantPolicy::default()).await.unwrap();
    let (admin, token) = operator.mint(token_for("acme", Scope::Admin)).await.unwrap();
    let tasks = |count| TenantPolicy { tasks: Some(count), ..Default::default() };
    operator.grant("acme", tasks(9), &[]).await.unwrap();
    admin.limit("", tasks(10), &[]).await.unwrap_err();
    admin.limit("", tasks(8), &[]).await.unwrap();
    admin.revoke(&token.id).await.unwrap();

    let changes = rig.store.changes(&rig.store.tenant_named("acme").await.unwrap().unwrap().id).await.unwrap();
    let logged = changes.iter().map(|change| (change.action, change.attribution.by.as_ref().unwrap().to_string()));
    let (by_operator, by_admin) = (rig.admin().await.id.to_string(), token.id);
    let expected = [
        (Action::CreateTenant, by_operator.clone()),
        (Action::CreateToken, by_operator.clone()),
        (Action::UpdateGrantedPolicy, by_operator),
        (Action::UpdateOwnPolicy, by_admin.clone()),
        (Action::RevokeToken, by_admin),
    ];
    assert_eq!(Vec::from_iter(logged), expected);
    assert_eq!(changes[3].attribution.detail, r#"{"tasks":"8"}"#);
}

#[tokio::test]
async fn an_administrators_changes_have_a_rate_that_does_not_hold_up_a_revocation() {
    let rig = Rig::new().await;
    let admin = rig.ready().await.new_tenant("acme", TenantPolicy::default()).await;
    let (_, token) = admin.mint(CreateTokenRequest::default()).await.unwrap();
    // Refused changes count too, and spare this test the disk.
    let too_many = TenantPolicy { tasks: Some(65), ..Default::default() };
    let answers = join_all((0..1000).map(|_| admin.limit("", too_many.clone(), &[]))).await;
    assert!(answers.into_iter().any(|answer| answer.unwrap_err().code() == Code::ResourceExhausted));
    assert!(admin.revoke(&token.id).await.is_ok());
}
