//! Which secrets are taken, whom they reach, and how they outlive their key.

use std::fs;

use coilpen_proto::v1::{secret_service_client::SecretServiceClient, *};
use coilpen_store::{Attribution, EntryKind, EntryName};
use futures_util::future::try_join_all;
use tonic::Code;

use crate::{environment_calls::*, rig::*};

const ROTATE: ReencryptSecretsRequest = ReencryptSecretsRequest { new_key: true, validate_only: false };
const REENCRYPT: ReencryptSecretsRequest = ReencryptSecretsRequest { new_key: false, validate_only: false };
const COUNT: ReencryptSecretsRequest = ReencryptSecretsRequest { new_key: false, validate_only: true };

async fn put(client: &Client, name: &str, value: &str) -> Answer<Secret> {
    let request = client.signed(PutSecretRequest { name: name.into(), value: value.into() });
    Ok(SecretServiceClient::new(client.link.clone()).put_secret(request).await?.into_inner().secret.unwrap())
}

async fn delete(client: &Client, name: &str) -> Answer<()> {
    let request = client.signed(DeleteSecretRequest { name: name.into() });
    SecretServiceClient::new(client.link.clone()).delete_secret(request).await.map(drop)
}

async fn list(client: &Client, page_size: i32, page_token: &str) -> Answer<ListSecretsResponse> {
    let request = client.signed(ListSecretsRequest { page_size, page_token: page_token.into() });
    Ok(SecretServiceClient::new(client.link.clone()).list_secrets(request).await?.into_inner())
}

async fn reencrypt(client: &Client, request: ReencryptSecretsRequest) -> Answer<ReencryptSecretsResponse> {
    Ok(SecretServiceClient::new(client.link.clone()).reencrypt_secrets(client.signed(request)).await?.into_inner())
}

fn naming(names: &[&str]) -> ExecuteRequest {
    ExecuteRequest { secrets: strings(names), ..code("pass") }
}

/// The variables that the executor gets for a run that names these.
async fn given(rig: &Rig, client: &Client, names: &[&str]) -> Vec<String> {
    client.execute(naming(names)).await.unwrap();
    let secrets = rig.executor.with(|state| state.starts.last().unwrap().secrets.clone());
    secrets.iter().map(|secret| format!("{}={}", secret.name, secret.value)).collect()
}

fn states(report: &ReencryptSecretsResponse) -> Vec<(EncryptionKeyState, i64)> {
    report.keys.iter().map(|key| (key.state(), key.value_count)).collect()
}

/// Shows that `other` cannot find or change, through this method, what `owner` has.
pub async fn isolated(method: &str, owner: &Client, other: &Client) {
    put(owner, "secret_owned", "the owner's").await.unwrap();
    let before = list(owner, 0, "").await.unwrap();
    match method {
        "PutSecret" => {
            put(other, "secret_owned", "the other's").await.unwrap();
            delete(other, "secret_owned").await.unwrap();
        }
        "DeleteSecret" => drop(assert_fails(delete(other, "secret_owned").await, Code::NotFound, "SECRET_NOT_FOUND")),
        "ListSecrets" => {
            assert_eq!(list(other, 0, "").await.unwrap().secrets, []);
            assert_fails(other.execute(naming(&["secret_owned"])).await, Code::NotFound, "SECRET_NOT_FOUND");
        }
        "ReencryptSecrets" => {
            assert_fails(reencrypt(other, COUNT).await, Code::PermissionDenied, "SCOPE_MISSING");
        }
        _ => panic!("add an arm for {method}"),
    }
    assert_eq!(list(owner, 0, "").await.unwrap(), before);
}

#[tokio::test]
async fn a_run_gets_the_secrets_that_it_names_in_any_case_and_no_others() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    put(&client, "secret_a", "replaced").await.unwrap();
    assert_eq!(put(&client, "SECRET_A", " first\n1 ").await.unwrap().name, "secret_a");
    put(&client, "secret_b", "second").await.unwrap();
    assert_eq!(given(&rig, &client, &["secret_a", "Secret_A"]).await, ["SECRET_A= first\n1 "]);

    let page = list(&client, 1, "").await.unwrap();
    let next = list(&client, 1, &page.next_page_token).await.unwrap();
    assert_eq!((&*next.secrets[0].variable, &*next.next_page_token), ("SECRET_B", ""));

    fs::write(rig.config.encryption_key_file(), "broken").unwrap();
    assert!(given(&rig, &client, &[]).await.is_empty());
    assert_fails(client.execute(naming(&["secret_b"])).await, Code::FailedPrecondition, "ENCRYPTION_KEY_UNAVAILABLE");
    assert_fails(reencrypt(&client, ROTATE).await, Code::FailedPrecondition, "ENCRYPTION_KEY_UNAVAILABLE");
    assert_eq!(fs::read(rig.config.encryption_key_file()).unwrap(), b"broken");
}

#[tokio::test]
async fn bad_input_is_refused_and_never_quoted() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let invalid = Code::InvalidArgument;
    let mut refusals = Vec::new();
    for name in ["", "secret_", "hunter2", "secret_hunter2-x", "secret_é", "secret_a\0", &"secret_hunter2".repeat(10)]
    {
        refusals.push(assert_fails(put(&client, name, "long enough").await, invalid, "INVALID_SECRET_NAME"));
        refusals.push(assert_fails(client.execute(naming(&[name])).await, invalid, "INVALID_SECRETS"));
    }
    for value in ["", " short \n", "hunter2\0", &"hunter2".repeat(3000)] {
        refusals.push(assert_fails(put(&client, "secret_a", value).await, invalid, "INVALID_SECRET_VALUE"));
    }
    refusals.push(assert_fails(client.execute(naming(&["secret_hunter2"])).await, Code::NotFound, "SECRET_NOT_FOUND"));
    refusals.push(assert_fails(delete(&client, "secret_hunter2").await, Code::NotFound, "SECRET_NOT_FOUND"));
    assert!(!format!("{refusals:?}").contains("hunter2"));

    let large = ["secret_1", "secret_2", "secret_3", "secret_4", "secret_5"];
    try_join_all(large.map(async |name| put(&client, name, &"v".repeat(16 << 10)).await)).await.unwrap();
    for too_much in [&large[..], &["secret_1"; 65]] {
        assert_fails(client.execute(naming(too_much)).await, invalid, "INVALID_SECRETS");
    }
    assert_eq!(rig.starts(), 0);
}

#[tokio::test]
async fn after_a_rotation_nothing_needs_the_old_key() {
    let rig = Rig::new().await;
    let (operator, file) = (rig.ready().await, rig.config.encryption_key_file());
    assert_eq!(reencrypt(&operator, COUNT).await.unwrap().keys, []);
    let acme = operator.new_tenant("acme", TenantPolicy::default()).await;
    put(&acme, "secret_a", "acme's own").await.unwrap();
    put(&operator, "secret_a", "the operator's").await.unwrap();
    let (url, username, password) = ("https://packages.test".into(), "me".into(), "hunter2".into());
    let index = Some(PackageIndex { url, username, password, ..Default::default() });
    operator.grant_packages("acme", PackageSettings { index, ..Default::default() }, &[]).await.unwrap();

    // As a crash leaves it once the new key is written.
    fs::write(&file, format!("{}\n{}", "n".repeat(32), fs::read_to_string(&file).unwrap())).unwrap();
    let counted = reencrypt(&operator, COUNT).await.unwrap();
    assert_eq!(states(&counted), [(EncryptionKeyState::Current, 0), (EncryptionKeyState::Needed, 3)]);
    assert_eq!(given(&rig, &acme, &["secret_a"]).await, ["SECRET_A=acme's own"]);
    assert_eq!(reencrypt(&operator, REENCRYPT).await.unwrap().reencrypted_count, 3);
    assert_eq!(reencrypt(&operator, REENCRYPT).await.unwrap().reencrypted_count, 0);

    let unused = (EncryptionKeyState::Unused, 0);
    assert_eq!(
        states(&reencrypt(&operator, ROTATE).await.unwrap()),
        [(EncryptionKeyState::Current, 3), unused, unused]
    );
    fs::write(&file, fs::read_to_string(&file).unwrap().lines().next().unwrap()).unwrap();
    assert_eq!(given(&rig, &acme, &["secret_a"]).await, ["SECRET_A=acme's own"]);
    acme.create_env(new_env("geo", &[])).await.unwrap();
    assert_eq!(rig.builds.with(|shelf| shelf.makes[0].index.clone()).unwrap().password, "hunter2");
}

#[tokio::test]
async fn values_that_cannot_be_read_are_named_and_hold_up_no_others() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    put(&operator, "secret_lost", "its key is gone").await.unwrap();
    fs::remove_file(rig.config.encryption_key_file()).unwrap();
    put(&operator, "secret_sound", "its key is there").await.unwrap();
    let (tenant, by) = (&rig.admin().await.tenant, Attribution { by: None, time: 1, detail: "{}".into() });
    let sound = rig.store.entry(EntryName { tenant, kind: EntryKind::Secret, name: "secret_sound" }).await.unwrap();
    let copy = sound.unwrap().encrypted;
    for kind in [EntryKind::Tool, EntryKind::Connection] {
        rig.store.put_entry(EntryName { tenant, kind, name: "copied" }, b"", &copy, 9, &by).await.unwrap();
        rig.store.put_entry(EntryName { tenant, kind, name: "plain" }, b"", b"", 9, &by).await.unwrap();
    }

    let report = reencrypt(&operator, ROTATE).await.unwrap();
    let names: Vec<_> = report.unreadable.iter().map(|name| name.split_once(": ").unwrap().1).collect();
    assert_eq!(names, ["secret/secret_lost", "tool/copied", "connection/copied"]);
    let expected =
        [(EncryptionKeyState::Current, 1), (EncryptionKeyState::Needed, 2), (EncryptionKeyState::Missing, 1)];
    assert_eq!(states(&report), expected);
}

#[tokio::test]
async fn two_gateways_that_rotate_at_once_lose_no_key_and_no_change() {
    let rig = Rig::new().await;
    let (one, another) = (rig.ready().await, rig.ready().await);
    put(&one, "secret_a", "value 0").await.unwrap();
    for round in 1..=5 {
        let value = format!("value {round}");
        tokio::try_join!(reencrypt(&one, ROTATE), reencrypt(&another, ROTATE), put(&one, "secret_a", &value)).unwrap();
        assert_eq!(given(&rig, &another, &["secret_a"]).await, [format!("SECRET_A={value}")]);
    }
    assert_eq!(reencrypt(&one, COUNT).await.unwrap().keys.len(), 11);
}
