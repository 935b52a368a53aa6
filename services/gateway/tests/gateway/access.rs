use std::{fs, os::unix::fs::PermissionsExt};

use coilpen_gateway::{Gateway, GatewayError};
use futures_util::{future::join_all, stream};
use tonic_reflection::pb::{v1, v1alpha};

use crate::rig::*;

#[tokio::test]
async fn the_scheme_of_a_token_may_be_in_any_case() {
    let rig = Rig::new().await;
    let admin = rig.ready().await;
    let lower_case = Client { authorization: admin.authorization.replace("Bearer", "bearer"), ..admin };
    assert!(lower_case.list(Default::default()).await.is_ok());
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
        for wanted in ["coilpen.v1.ExecutionService", "coilpen.v1.TenantService", "grpc.health.v1.Health"] {
            assert!(names.iter().any(|name| name == wanted), "{names:?}");
        }
        assert!(names.iter().all(|name| !name.contains("internal")));
    }
}
