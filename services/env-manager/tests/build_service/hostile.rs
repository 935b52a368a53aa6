//! Packages that try to reach this test's own files and servers, or leave harmful things behind.

use std::{fs, os::unix::fs::MetadataExt};

use coilpen_sandbox::Tier;
use tokio::process::Command;

use crate::{
    host::{Host, Made, PYTHON, UV_WHEELS, from_source, request},
    index::{Index, PASSWORD},
};

/// A host whose index's password is in a file and in a variable; a server that no build has reason to call; and code
/// that goes for all three.
async fn tempting_host() -> (Host, Index, String) {
    let mut host = Host::new();
    let (index, bystander) = (Index::public(host.path("wheels")).await, Index::public(host.path("absent")).await);
    index.behave(|it| it.needs_login = true);
    host.use_index(&index.url_with_login());
    host.variables.insert("PIP_INDEX_URL", index.url_with_login().into());
    let call = format!("probe({:?}, {:?}, {:?})", host.path("marker"), host.path("pip.conf"), bystander.url());
    let code = format!("{}\n{call}\n", include_str!("probe.py"));
    (host, bystander, code)
}

#[tokio::test]
async fn a_wheels_pth_file_never_runs_while_it_is_installed() {
    let (mut host, bystander, code) = tempting_host().await;
    host.add_wheel(&[
        "gamma",
        "1",
        "+gamma.pth=import payload",
        &format!("+payload.py={code}"),
        &format!("+sitecustomize.py={code}"),
    ]);
    host.config.default_requirements = vec!["gamma".into(), "beta".into()];
    host.build().await;
    host.make(from_source(&["gamma"])).await.unwrap();
    let site_packages = host.folder(host.make(request(&["gamma"])).await.unwrap().described()).join("site-packages");
    assert!(site_packages.join("__pycache__").exists());
    assert!(!host.path("marker").exists() && !bystander.was_asked_for("/"));

    let mut unconfined = Command::new(&*PYTHON);
    unconfined.env_clear().args(["-c", "import site, sys; site.addsitedir(sys.argv[1])"]).arg(site_packages);
    assert!(String::from_utf8(unconfined.output().await.unwrap().stdout).unwrap().contains(PASSWORD));
    assert!(host.path("marker").exists() && bystander.was_asked_for("/"));
}

#[tokio::test]
async fn a_build_backend_reaches_no_file_credential_or_server_on_either_tier() {
    let (mut host, bystander, code) = tempting_host().await;
    host.add_sdist("gamma", &code, &[]);
    for tier in Tier::ALL {
        host.config.isolation.tier = Some(tier);
        let mut asked = from_source(&["gamma"]);
        asked.tenant_id = tier.to_string();
        let made = host.make(asked).await.unwrap();
        let printed =
            fs::read_to_string(host.folder(made.described()).join("site-packages/gamma/printed.txt")).unwrap();
        assert!(printed.contains("probed") && !printed.contains(PASSWORD), "{tier}: {printed}");
        assert!(!host.path("marker").exists() && !bystander.was_asked_for("/"), "{tier}");
    }

    let mut unconfined = Command::new(UV_WHEELS.join("uv"));
    unconfined.env_clear().envs(&host.variables).args(["pip", "install", "--no-index", "--no-cache", "--target"]);
    let output = unconfined.args([host.path("plain"), host.path("wheels/gamma-1.0.tar.gz")]).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(fs::read_to_string(host.path("plain/gamma/printed.txt")).unwrap().contains(PASSWORD));
    assert!(host.path("marker").exists() && bystander.was_asked_for("/"));
}

#[tokio::test]
async fn a_dependency_cannot_bring_in_a_url_or_a_file() {
    let (host, bystander, _) = tempting_host().await;
    let wheel = "beta-2.0-py3-none-any.whl";
    let on_host = host.path("wheels").join(wheel);
    for (name, dependency) in [
        ("remote", format!("beta @ {}/files/{wheel}", bystander.origin)),
        ("local", format!("beta @ file://{}", on_host.display())),
        ("bare", on_host.display().to_string()),
    ] {
        host.add_wheel(&[name, "1", &dependency]);
        for ask in [request, from_source] {
            host.refusal(ask(&[name]), "UNRESOLVABLE").await;
        }
    }
    assert!(!bystander.was_asked_for("/"));
}

#[tokio::test]
async fn a_link_a_pipe_or_endless_nesting_fails_the_build_and_is_cleared_away() {
    let host = Host::new();
    for (name, mischief, words) in [
        ("linker", format!("(target / 'out').symlink_to({:?})", host.path("wheels")), "is a link"),
        ("piper", "import os; os.mkfifo(target / 'pipe.py')".into(), "neither a file nor a folder"),
        ("nester", "(target / ('d/' * 100)).mkdir(parents=True)".into(), "nested too deeply"),
    ] {
        host.add_sdist(name, &mischief, &[]);
        let message = host.refusal(from_source(&[name]), "BUILD_FAILED").await;
        assert!(message.contains(words), "{message}");
    }
    assert!(host.builds().is_empty() && host.path("wheels/linker-1.0.tar.gz").exists());
}

#[tokio::test]
async fn setuid_bits_and_hard_links_into_the_cache_do_not_survive() {
    let mut host = Host::new();
    // On the other tier the cache is a mount of its own, so no link can be made.
    host.config.isolation.tier = Some(Tier::Landlock);
    let mischief = "import os; os.link('name.txt', target / 'shared'); os.open(target / 'raised', os.O_CREAT, 0o6777)";
    host.add_sdist("gamma", mischief, &[]);
    let folder = host.folder(host.make(from_source(&["gamma"])).await.unwrap().described()).join("site-packages");
    assert_eq!(folder.join("raised").metadata().unwrap().mode() & 0o7777, 0o755);
    assert_eq!(folder.join("shared").metadata().unwrap().nlink(), 1);
    assert_eq!(fs::read_to_string(folder.join("shared")).unwrap(), "gamma");
}

#[tokio::test]
async fn a_build_over_the_cap_fails_whether_or_not_it_would_ever_end() {
    let mut host = Host::new();
    host.config.max_build_bytes = 1 << 20;
    fs::write(host.path("large"), vec![0; 1 << 20]).unwrap();
    host.add_wheel(&["large", "1", &format!("+data=@{}", host.path("large").display())]);
    assert!(host.refusal(request(&["large"]), "BUILD_FAILED").await.contains("limit of 1.0 MiB"));

    host.add_sdist("filler", "import time; open('fill', 'wb').write(bytes(4 << 20)); time.sleep(900)", &[]);
    assert!(host.refusal(from_source(&["filler"]), "BUILD_FAILED").await.contains("wrote over 3 times the limit"));
    assert!(host.builds().is_empty());
    let caches = fs::read_dir(host.path("data/uv-caches")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(caches.collect::<Vec<_>>(), ["shared"]);
}

#[tokio::test]
async fn a_wheel_cannot_name_a_file_or_a_script_outside_its_build() {
    let host = Host::new();
    let way_out = format!("{}{}", "../".repeat(20), host.path("marker").strip_prefix("/").unwrap().display());
    host.add_wheel(&["filer", "1", &format!("+{way_out}=escaped")]);
    host.add_wheel(&[
        "scripter",
        "1",
        &format!("+scripter-1.dist-info/entry_points.txt=[console_scripts]\n{way_out} = a:b"),
    ]);
    for name in ["filer", "scripter"] {
        // uv may refuse the wheel, or pass over the entry.
        let outcome = host.make(request(&[name])).await.map_err(|status| status.message().to_owned());
        assert!(outcome.err().is_none_or(|message| message.starts_with("cannot install")));
        assert!(!host.path("marker").exists(), "{name}");
    }
}
