//! Who may say where a tenant's packages come from, and what becomes of the password.

use std::{fs, os::unix::fs::PermissionsExt};

use coilpen_proto::v1::*;
use tonic::Code;

use crate::{environment_calls::*, rig::*};

fn index(url: &str) -> PackageSettings {
    let index =
        PackageIndex { url: url.into(), username: "me".into(), password: "hunter2".into(), ..Default::default() };
    PackageSettings { index: Some(index), ..Default::default() }
}

fn lists(allowed: &[&str], denied: &[&str]) -> PackageSettings {
    PackageSettings { allowed_packages: strings(allowed), denied_packages: strings(denied), ..Default::default() }
}

#[tokio::test]
async fn a_password_reaches_its_tenants_builds_and_nothing_else() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let acme = operator.new_tenant("acme", TenantPolicy::default()).await;
    let key_file = rig.config.admin_token_path.with_file_name("encryption.key");
    assert!(!key_file.exists());
    let set = operator.grant_packages("acme", index("https://packages.test/simple"), &[]).await.unwrap();
    assert_eq!(fs::metadata(&key_file).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(acme.package_settings("").await.unwrap(), set);
    assert!(set.effective.as_ref().unwrap().index.as_ref().unwrap().has_password);
    assert!(!format!("{set:?}").contains("hunter2"));
    for file in fs::read_dir(key_file.parent().unwrap()).unwrap().map(|it| it.unwrap().path()).filter(|it| it.is_file())
    {
        assert!(memchr::memmem::find(&fs::read(&file).unwrap(), b"hunter2").is_none(), "{}", file.display());
    }

    operator
        .grant_packages("acme", PackageSettings { allow_source_builds: true, ..Default::default() }, &[])
        .await
        .unwrap();
    acme.create_env(new_env("geo", &[])).await.unwrap();
    operator.create_env(new_env("geo", &[])).await.unwrap();
    let makes = rig.builds.with(|shelf| shelf.makes.clone());
    assert_eq!((&*makes[0].index.as_ref().unwrap().password, makes[0].allow_source_builds), ("hunter2", true));
    assert_eq!((&makes[1].index, makes[1].allow_source_builds), (&None, false));

    fs::remove_file(&key_file).unwrap();
    assert_fails(acme.create_env(new_env("art", &[])).await, Code::FailedPrecondition, "ENCRYPTION_KEY_UNAVAILABLE");
    operator.grant_packages("acme", PackageSettings::default(), &["index"]).await.unwrap();
    acme.create_env(new_env("art", &[])).await.unwrap();
}

#[tokio::test]
async fn a_tenant_can_narrow_its_grant_and_never_widen_it() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let acme = operator.new_tenant("acme", TenantPolicy::default()).await;
    operator.grant_packages("acme", lists(&["Acme_*", "six"], &["acme-old"]), &[]).await.unwrap();
    let source = PackageSettings { allow_source_builds: true, ..Default::default() };
    for wider in [index("https://packages.test"), source, lists(&["acme*"], &[]), lists(&["idna"], &[])] {
        assert_fails(acme.limit_packages("", wider, &[]).await, Code::PermissionDenied, "NOT_GRANTED");
    }

    let both = ["allowed_packages", "denied_packages"];
    let narrowed = acme.limit_packages("", lists(&["acme-geo*"], &["b"]), &both).await.unwrap();
    assert_eq!(narrowed.effective.unwrap(), lists(&["acme-geo*"], &["acme-old", "b"]));
    acme.create_env(new_env("geo", &[])).await.unwrap();
    let make = rig.builds.with(|shelf| shelf.makes[0].clone());
    assert_eq!([make.allowed_packages, make.denied_packages], [strings(&["acme-geo*"]), strings(&["acme-old", "b"])]);

    let disjoint = operator.grant_packages("acme", lists(&["six"], &[]), &[]).await.unwrap();
    assert_eq!(disjoint.effective.unwrap().denied_packages, ["*"]);
    let lifted = acme.limit_packages("", lists(&[], &[]), &both).await.unwrap();
    assert_eq!(lifted.effective.unwrap(), lists(&["six"], &["acme-old"]));
}

#[tokio::test]
async fn bad_settings_are_refused_without_quoting_a_secret() {
    let rig = Rig::new().await;
    let operator = rig.ready().await;
    let urls =
        ["file:///wheels", "packages.test", "https://me:hunter2@packages.test", "https://packages.test?k=hunter2"];
    for settings in urls.map(index).into_iter().chain([lists(&["a>=1"], &[]), lists(&[], &[" "])]) {
        let refusal = operator.grant_packages("", settings, &[]).await;
        assert!(
            !assert_fails(refusal, Code::InvalidArgument, "INVALID_PACKAGE_SETTINGS").message().contains("hunter2")
        );
    }
    let unknown = operator.grant_packages("", PackageSettings::default(), &["index.url"]).await;
    assert_fails(unknown, Code::InvalidArgument, "INVALID_PACKAGE_SETTINGS");
}
