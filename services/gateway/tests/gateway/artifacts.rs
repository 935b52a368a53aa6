//! Artifacts, through gRPC and through the SDK's API.

use bytes::Bytes;
use coilpen_proto::v1::{artifact_service_client::ArtifactServiceClient, *};
use coilpen_store::{ArtifactRoom, ExecutionId, Shelf};
use http_body_util::{BodyExt, Full};
use serde_json::Value;
use tonic::{Code, body::Body};
use tower::ServiceExt;

use crate::rig::{Answer, Client, Rig, assert_fails};

impl Client {
    /// The status and the JSON of a call to the SDK's API.
    pub async fn sdk(&self, method: &str, target: &str, body: &str) -> (u16, Value) {
        let request = http::Request::builder().method(method).uri(format!("/sdk/v1/{target}"));
        let request = request.header("authorization", &self.authorization).body(Body::new(Full::from(body.to_owned())));
        let (head, body) = self.link.clone().oneshot(request.unwrap()).await.unwrap().into_parts();
        (head.status.as_u16(), serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap())
    }

    async fn save(&self, path: &str, text: &str) -> (u16, Value) {
        self.sdk("PUT", &format!("artifact/content?path={path}"), text).await
    }

    fn artifacts(&self) -> ArtifactServiceClient<coilpen_proto::Link> {
        ArtifactServiceClient::new(self.link.clone())
    }

    async fn artifact(&self, path: &str, start_byte: i64, sha256: &str) -> Answer<ReadArtifactResponse> {
        let request =
            ReadArtifactRequest { context: None, path: path.into(), start_byte, max_bytes: 2, sha256: sha256.into() };
        Ok(self.artifacts().read_artifact(self.signed(request)).await?.into_inner())
    }
}

/// Shows that `other` cannot find or change, through this method, what `owner` has.
pub async fn isolated(method: &str, owner: &Client, other: &Client) {
    assert_eq!(owner.save("owned", "ab").await.0, 200);
    match method {
        "ListArtifacts" => {
            let listed = other.artifacts().list_artifacts(other.signed(ListArtifactsRequest::default())).await;
            assert_eq!(listed.unwrap().into_inner().artifacts, []);
        }
        "ReadArtifact" => {
            drop(assert_fails(other.artifact("owned", 0, "").await, Code::NotFound, "ARTIFACT_NOT_FOUND"))
        }
        "DeleteArtifact" => {
            let request = other.signed(DeleteArtifactRequest { context: None, path: "owned".into() });
            assert_fails(other.artifacts().delete_artifact(request).await, Code::NotFound, "ARTIFACT_NOT_FOUND");
        }
        _ => panic!("add an arm for {method}"),
    }
    assert_eq!(owner.artifact("owned", 0, "").await.unwrap().data, "ab");
}

#[tokio::test]
async fn ranges_of_two_versions_are_not_mixed() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    client.save("a", "abc").await;
    let first = client.artifact("a", 0, "").await.unwrap();
    assert_eq!((&first.data[..], first.next_start_byte), (&b"ab"[..], Some(2)));
    let sha256 = first.artifact.unwrap().sha256;
    assert_eq!(client.artifact("a", 2, &sha256).await.unwrap().next_start_byte, None);
    assert_fails(client.artifact("a", 4, "").await, Code::OutOfRange, "PAST_END_OF_CONTENT");
    client.save("a", "xyz").await;
    assert_fails(client.artifact("a", 2, &sha256).await, Code::Aborted, "ARTIFACT_CHANGED");
}

#[tokio::test]
async fn a_tenants_artifacts_are_bounded_by_its_disk_quota() {
    let rig = Rig::new().await;
    let granted = TenantPolicy { disk_bytes: Some(1 << 20), ..Default::default() };
    let client = rig.ready().await.new_tenant("small", granted).await;
    assert_eq!(client.save("a", &"x".repeat(1 << 20)).await.0, 200);
    assert_eq!(client.save("b", "x").await.1["error"]["reason"], "ARTIFACTS_FULL");
}

#[tokio::test]
async fn a_held_artifact_whose_record_has_gone_is_never_shown() {
    let rig = Rig::new().await;
    let (client, tenant, gone) = (rig.ready().await, rig.admin().await.tenant, ExecutionId::generate());
    let shelf = Shelf { tenant: &tenant, bot_id: "", thread_id: "", held_for: Some(&gone) };
    let artifact = coilpen_store::Artifact { path: "a".into(), ..Default::default() };
    assert!(rig.store.put_artifact(shelf, &artifact, Bytes::new(), ArtifactRoom { count: 1, bytes: 1 }).await.unwrap());
    rig.store.submit_artifacts(&tenant, &gone).await.unwrap();
    assert_fails(client.artifact("a", 0, "").await, Code::NotFound, "ARTIFACT_NOT_FOUND");
    assert_eq!(rig.store.artifact_holders(None).await.unwrap(), []);
}

#[tokio::test]
async fn the_api_answers_each_mistake_in_json_and_leaves_other_paths_to_grpc() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let (stranger, nobody) = (client.bearing("wrong"), Client { authorization: String::new(), ..client.clone() });
    for (who, method, target, body, status, reason) in [
        (&nobody, "GET", "capabilities", "", 401, "TOKEN_MISSING"),
        (&stranger, "GET", "absent", "", 401, "TOKEN_INVALID"),
        (&client, "GET", "absent", "", 404, "METHOD_UNKNOWN"),
        (&client, "POST", "artifacts", "", 404, "METHOD_UNKNOWN"),
        (&client, "GET", "artifact", "", 400, "INVALID_REQUEST"),
        (&client, "GET", "artifacts?prefix=%00", "", 400, "INVALID_ARTIFACT_PATH"),
        (&client, "POST", "tools/call", "{", 400, "INVALID_REQUEST"),
        (&client, "POST", "tools/call", &" ".repeat(17 << 20), 413, "REQUEST_TOO_LARGE"),
    ] {
        let (given, json) = who.sdk(method, target, body).await;
        assert_eq!((given, json["error"]["reason"].as_str()), (status, Some(reason)), "{target}");
    }
    let unknown = http::Request::post("/coilpen.v1.Absent/Call").body(Body::empty()).unwrap();
    assert_eq!(client.link.clone().oneshot(unknown).await.unwrap().headers()["grpc-status"], "12");
}
