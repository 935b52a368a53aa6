use std::{fs, os::unix::fs::PermissionsExt};

use coilpen_gateway::{Gateway, GatewayError};
use coilpen_store::TokenHash;
use futures_util::{future::join_all, stream};
use tonic::Code;
use tonic_reflection::pb::{v1, v1alpha};

use crate::rig::*;

#[tokio::test]
async fn every_call_needs_a_valid_token() {
    let rig = Rig::new().await;
    let admin = rig.ready().await;
    let id = admin.run().await.id;
    for (authorization, reason) in
        [("", "TOKEN_MISSING"), ("Basic abcd", "TOKEN_MISSING"), ("Bearer no", "TOKEN_INVALID")]
    {
        let client = Client { authorization: authorization.into(), ..admin.clone() };
        for result in [
            client.execute(code("")).await.map(drop),
            client.stream(Some(code(""))).await.map(drop),
            client.watch(&id, None).await.map(drop),
            client.get(&id).await.map(drop),
            client.list(Default::default()).await.map(drop),
            client.cancel(&id).await.map(drop),
            client.read(&format!("executions/{id}/code"), 0, 0).await.map(drop),
        ] {
            assert_fails(result, Code::Unauthenticated, reason);
        }
    }
    assert_eq!(rig.starts(), 1);
    let lower_case = Client { authorization: admin.authorization.replace("Bearer", "bearer"), ..admin };
    assert!(lower_case.get(&id).await.is_ok());
}

#[tokio::test]
async fn another_tenant_finds_nothing_and_has_its_own_request_ids() {
    let rig = Rig::new().await;
    let admin = rig.ready().await;
    let first = admin.execute(keyed("shared")).await.unwrap();
    rig.store.ensure_operator_token("other", TokenHash::of(b"other"), 0).await.unwrap();
    let other = Client { authorization: "Bearer other".into(), ..admin };

    assert_fails(other.get(&first.id).await, Code::NotFound, "EXECUTION_NOT_FOUND");
    assert_fails(other.watch(&first.id, None).await, Code::NotFound, "EXECUTION_NOT_FOUND");
    assert_fails(other.cancel(&first.id).await, Code::NotFound, "EXECUTION_NOT_FOUND");
    assert_fails(other.read(&first.code_ref.unwrap().name, 0, 0).await, Code::NotFound, "CONTENT_NOT_FOUND");
    assert_eq!(other.list(Default::default()).await.unwrap().executions, []);
    assert_ne!(other.execute(keyed("shared")).await.unwrap().id, first.id);
}

#[tokio::test]
async fn gateways_that_start_together_share_one_private_token() {
    let rig = Rig::new().await;
    let clients = join_all((0..6).map(|_| rig.ready())).await;
    for client in &clients {
        assert_eq!(client.authorization, clients[0].authorization);
        assert!(client.list(Default::default()).await.is_ok());
    }
    assert_eq!(fs::metadata(&rig.config.admin_token_path).unwrap().permissions().mode() & 0o777, 0o600);
    assert_ne!(Rig::new().await.ready().await.authorization, clients[0].authorization);
}

#[tokio::test]
async fn a_token_file_that_the_database_never_heard_of_is_registered() {
    let rig = Rig::new().await;
    fs::write(&rig.config.admin_token_path, "k".repeat(32)).unwrap();
    let client = rig.ready().await;
    assert_eq!(client.authorization, format!("Bearer {}", "k".repeat(32)));
    assert!(client.list(Default::default()).await.is_ok());
}

#[tokio::test]
async fn a_weak_token_file_stops_the_start() {
    let rig = Rig::new().await;
    for weak in ["", "\n", "secret"] {
        fs::write(&rig.config.admin_token_path, weak).unwrap();
        let started = Gateway::start(rig.config.clone(), rig.store.clone(), rig.peers(rig.executor.link())).await;
        assert!(matches!(started, Err(GatewayError::WeakToken(_))));
    }
}

#[tokio::test]
async fn health_and_both_versions_of_reflection_need_no_token() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    assert!(client.is_serving("").await && client.is_serving("coilpen.v1.ExecutionService").await);

    macro_rules! services {
        ($version:ident) => {{
            use $version::{server_reflection_request::*, server_reflection_response::*, *};
            let message_request = Some(MessageRequest::ListServices(String::new()));
            let request = stream::iter([ServerReflectionRequest { host: String::new(), message_request }]);
            let mut stub = server_reflection_client::ServerReflectionClient::new(client.link.clone());
            let answer = stub.server_reflection_info(request).await.unwrap().into_inner().message().await.unwrap();
            let Some(MessageResponse::ListServicesResponse(list)) = answer.unwrap().message_response else { panic!() };
            list.service.into_iter().map(|service| service.name).collect::<Vec<_>>()
        }};
    }
    for names in [services!(v1), services!(v1alpha)] {
        assert_eq!(names[..2], ["coilpen.v1.ExecutionService", "grpc.health.v1.Health"]);
        assert!(names.iter().all(|name| !name.contains("internal")));
    }
}
