//! What holds for each RPC in the public descriptors, those of later services included.

use coilpen_proto::{FILE_DESCRIPTOR_SET, status::reason_of, v1::*};
use futures_util::stream;
use prost::Message;
use prost_types::FileDescriptorSet;
use tonic::{Code, client::Grpc};
use tonic_prost::ProstCodec;

use crate::{environment_calls::new_env, rig::*, tenancy::*};

/// The path of each.
pub fn every_rpc() -> Vec<String> {
    let mut paths = Vec::new();
    for file in FileDescriptorSet::decode(FILE_DESCRIPTOR_SET).unwrap().file {
        for service in &file.service {
            let methods = service.method.iter().map(|method| method.name());
            paths.extend(methods.map(|method| format!("/{}.{}/{method}", file.package(), service.name())));
        }
    }
    assert!(paths.contains(&"/coilpen.v1.ExecutionService/Execute".to_owned()));
    paths
}

/// Sends one empty message, which every sort of RPC can decode.
pub async fn knock(client: &Client, path: &str) -> Answer<()> {
    let (request, codec) = (client.signed(stream::iter([()])), ProstCodec::<(), ()>::default());
    let mut stub = Grpc::new(client.link.clone());
    stub.ready().await?;
    soon(stub.streaming(request, path.parse().unwrap(), codec)).await?.into_inner().message().await.map(drop)
}

#[tokio::test]
async fn every_rpc_refuses_a_missing_a_wrong_a_revoked_and_an_expired_token() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let (revoked, token) = operator.mint(token_for("", Scope::Operator)).await.unwrap();
    revoked.tenant("").await.unwrap();
    operator.revoke(&token.id).await.unwrap();
    let expired = operator.bearing(&rig.plant(&[coilpen_store::Scope::Operator], Some(1)).await);
    let sending = |authorization: &str| Client { authorization: authorization.into(), ..operator.clone() };

    for path in every_rpc() {
        for (client, reason) in [
            (&sending(""), "TOKEN_MISSING"),
            (&sending("Basic abcd"), "TOKEN_MISSING"),
            (&sending("Bearer wrong"), "TOKEN_INVALID"),
            (&operator.bearing(&token.id), "TOKEN_INVALID"),
            (&revoked, "TOKEN_INVALID"),
            (&expired, "TOKEN_INVALID"),
        ] {
            let status = knock(client, &path).await.expect_err(&path);
            assert_eq!((status.code(), reason_of(&status).as_deref()), (Code::Unauthenticated, Some(reason)), "{path}");
        }
    }
    assert_eq!(rig.starts(), 0);
}

#[tokio::test]
async fn every_rpc_has_a_declared_scope_and_any_other_method_is_refused() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let scopeless = operator.bearing(&rig.plant(&[], None).await);
    for path in every_rpc() {
        let refusal = knock(&scopeless, &path).await.expect_err(&path);
        assert_eq!(reason_of(&refusal).as_deref(), Some("SCOPE_MISSING"), "{path} has no declared scope");

        let code = knock(&operator, &path).await.map_or_else(|status| status.code(), |()| Code::Ok);
        assert!(![Code::Unauthenticated, Code::PermissionDenied, Code::Unimplemented].contains(&code), "{path}");
    }
    assert_fails(knock(&operator, "/coilpen.v1.TenantService/Undeclared").await, Code::Unimplemented, "METHOD_UNKNOWN");
}

#[tokio::test]
async fn a_token_that_only_runs_code_administers_nothing() {
    let rig = Rig::new().await;
    let (runner, _) = rig.ready().await.mint(CreateTokenRequest::default()).await.unwrap();
    for path in every_rpc().iter().filter(|path| path.contains("TenantService") || path.contains("SettingsService")) {
        assert_fails(knock(&runner, path).await, Code::PermissionDenied, "SCOPE_MISSING");
    }
    runner.create_env(new_env("own", &[])).await.unwrap();
    assert_eq!(runner.run().await.status(), Status::Succeeded);
}
