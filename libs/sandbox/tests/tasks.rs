//! Confined programs, on both tiers.

#![allow(clippy::unwrap_used)]

use std::{
    fs,
    io::{Read, Write},
    net::TcpListener,
    path::Path,
};

use coilpen_sandbox::{Exit, Task, TaskHost, Tier, Wishes, system_paths};

fn shell(script: &str, folder: &Path) -> Task {
    Task {
        readable: system_paths([] as [&str; 0]),
        writable: vec![folder.into()],
        executable: "/bin/bash".into(),
        arguments: vec!["-c".into(), script.into()],
        environment: vec![("PATH".into(), "/usr/bin:/bin".into())],
        folder: folder.into(),
        connections: None,
    }
}

async fn run(tier: Tier, task: Task) -> (Exit, String) {
    let wishes = Wishes { tier: Some(tier), minimum_tier: tier, max_landlock_abi: None, sandbox_uid: 65533 };
    let mut lines = Vec::new();
    let exit = TaskHost::probe(&wishes).await.unwrap().run(task, |line| lines.push(line.to_owned())).await.unwrap();
    (exit, lines.join("\n"))
}

#[tokio::test]
async fn a_task_runs_what_it_writes_and_reaches_no_other_folder() {
    for tier in Tier::ALL {
        let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
        fs::write(&outside, "private").unwrap();
        let script =
            format!("cp /bin/echo say && chmod 700 say && ./say made; cat {} 2>&-; exit 7", outside.path().display());
        assert_eq!(run(tier, shell(&script, folder.path())).await, (Exit::Code(7), "made".into()), "{tier}");

        let mut allowed = shell(&script, folder.path());
        allowed.readable.push(outside.path().into());
        assert_eq!(run(tier, allowed).await.1, "made\nprivate", "{tier}");
    }
}

#[tokio::test]
async fn nothing_that_a_task_starts_outlives_it() {
    for tier in Tier::ALL {
        let folder = tempfile::tempdir().unwrap();
        let script = "exec 9>held; flock 9; (setsid sleep 600 &); ! flock -n held true";
        assert_eq!(run(tier, shell(script, folder.path())).await.0, Exit::Code(0), "{tier}");
        fs::File::open(folder.path().join("held")).unwrap().try_lock().unwrap();
    }
}

#[tokio::test]
async fn a_connection_goes_to_the_caller_or_nowhere_whatever_its_address() {
    for tier in Tier::ALL {
        let (folder, named) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        named.set_nonblocking(true).unwrap();
        let script =
            format!("exec 5<>/dev/tcp/127.0.0.1/{} && echo ping >&5 && cat <&5", named.local_addr().unwrap().port());
        assert_ne!(run(tier, shell(&script, folder.path())).await.0, Exit::Code(0), "{tier}");

        let (sender, mut connections) = tokio::sync::mpsc::channel::<std::net::TcpStream>(1);
        let answer = std::thread::spawn(move || {
            let (mut connection, mut heard) = (connections.blocking_recv().unwrap(), [0; 5]);
            connection.read_exact(&mut heard).and_then(|()| connection.write_all(b"pong")).unwrap();
            heard
        });
        let task = Task { connections: Some(sender), ..shell(&script, folder.path()) };
        assert_eq!(run(tier, task).await, (Exit::Code(0), "pong".into()), "{tier}");
        assert_eq!(&answer.join().unwrap(), b"ping\n");
        assert!(named.accept().is_err());
    }
}
