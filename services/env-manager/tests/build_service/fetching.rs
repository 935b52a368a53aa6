use std::{fs, process::Command};

use coilpen_proto::{
    internal::{FetchBuildRequest, GetBuildRequest},
    status::{internal_reason::BUILD_NOT_FOUND, reason_of},
};
use tonic::Code;

use crate::host::{Host, PYTHON};

#[tokio::test]
async fn a_fetched_build_runs_from_its_bytecode_and_names_only_its_new_place() {
    let host = Host::new();
    let (build, _) = host.build().await;
    let large: Vec<_> = (0..5_000_000_u32).map(|index| index as u8).collect();
    fs::write(host.folder(&build).join("large"), &large).unwrap();
    let (mut client, digest) = (host.start(), build.digest.clone());
    let described = client.get_build(GetBuildRequest { digest: digest.clone() }).await.unwrap().into_inner();
    assert_eq!(described.build, Some(build));

    let mut chunks = client.fetch_build(FetchBuildRequest { digest }).await.unwrap().into_inner();
    let mut archive = Vec::new();
    while let Some(chunk) = chunks.message().await.unwrap() {
        archive.extend_from_slice(&chunk.data);
    }
    tar::Archive::new(&archive[..]).unpack(host.path("copy")).unwrap();
    assert!(fs::read(host.path("copy/large")).unwrap() == large);

    // With the source emptied, only the bytecode can supply the function.
    let module = host.path("copy/site-packages/alpha/__init__.py");
    fs::write(&module, "").unwrap();
    let mut python = Command::new(&*PYTHON);
    python.env_clear().env("PYTHONPATH", host.path("copy/site-packages")).args(["-c", "import alpha; alpha.fail()"]);
    let traceback = String::from_utf8(python.output().unwrap().stderr).unwrap();
    assert!(traceback.contains(&format!("File \"{}\"", module.display())), "{traceback}");
    assert!(traceback.contains("ValueError: from bytecode") && !traceback.contains("staging"), "{traceback}");
}

#[tokio::test]
async fn a_malformed_digest_is_invalid_and_an_unknown_one_is_not_found() {
    let host = Host::new();
    let mut client = host.start();
    for digest in [String::new(), ".notes".into(), "A".repeat(64), format!("../{}", "a".repeat(61)), "a".repeat(65)] {
        let described = client.get_build(GetBuildRequest { digest: digest.clone() }).await.unwrap_err();
        let fetched = client.fetch_build(FetchBuildRequest { digest }).await.unwrap_err();
        assert_eq!([described.code(), fetched.code()], [Code::InvalidArgument; 2]);
    }
    let status = client.fetch_build(FetchBuildRequest { digest: "a".repeat(64) }).await.unwrap_err();
    assert_eq!((status.code(), reason_of(&status).as_deref()), (Code::NotFound, Some(BUILD_NOT_FOUND)));
}
