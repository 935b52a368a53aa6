use std::{fs, process::Command};

use coilpen_proto::internal::{Build, GetBuildRequest};

use crate::host::{Host, PYTHON, output_of};

fn has(build: &Build, name: &str) -> bool {
    build.modules.iter().any(|module| module == name)
}

/// An empty build that is given these files, as if a release that listed no modules had made it.
async fn older_build_with(files: &[(&str, &str)]) -> (Host, Build) {
    let mut host = Host::new();
    host.config.default_requirements.clear();
    let (build, _) = host.build().await;
    for (name, text) in files {
        let path = host.folder(&build).join("site-packages").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    fs::remove_dir_all(host.path("builds/.notes")).unwrap();
    (host, build)
}

#[tokio::test]
async fn a_build_names_its_packages_and_the_standard_library_and_admits_to_pth_files_that_run_code() {
    let (build, _) = Host::new().build().await;
    for name in ["alpha", "beta", "sys", "os", "json", "math", "zipimport", "__future__", "__main__"] {
        assert!(has(&build, name), "{name}");
    }
    assert!(!has(&build, "winreg") && !has(&build, "gamma"));
    assert!(build.modules_are_incomplete);
}

#[tokio::test]
async fn a_build_already_on_disk_gets_every_kind_of_module() {
    let (host, build) = older_build_with(&[
        ("single.py", "raise SystemExit"),
        ("compiled.pyc", ""),
        ("native.abi3.so", ""),
        ("foreign.cpython-27-sparc.so", ""),
        ("namespace/part/__init__.py", ""),
        ("vendor/lib/added.py", ""),
        ("paths.pth", "# import nothing\n\nvendor/lib\nabsent\neggs.zip\n"),
        ("notes.txt", ""),
        ("single-1.0.dist-info/METADATA", ""),
    ])
    .await;
    let zip = "import sys, zipfile; zipfile.ZipFile(sys.argv[1], 'w').writestr('zipped/__init__.py', '')";
    output_of(Command::new(&*PYTHON).args(["-c", zip]).arg(host.folder(&build).join("site-packages/eggs.zip")));

    let answer = host.start().get_build(GetBuildRequest { digest: build.digest.clone() }).await.unwrap();
    let listed = answer.into_inner().build.unwrap();
    let added: Vec<_> = listed.modules.iter().filter(|name| !has(&build, name)).collect();
    assert_eq!(added, ["added", "compiled", "namespace", "native", "single", "vendor", "zipped"]);
    assert!(!listed.modules_are_incomplete);

    fs::remove_file(host.folder(&build).join("site-packages/single.py")).unwrap();
    assert_eq!(host.build().await.0, listed, "a later start does not search again");
}

#[tokio::test]
async fn a_pth_file_that_leads_out_of_the_build_is_not_followed() {
    let (host, _) = older_build_with(&[("out.pth", "../../..\n")]).await;
    let (build, _) = host.build().await;
    assert!(build.modules_are_incomplete && !has(&build, "wheels"));
}
