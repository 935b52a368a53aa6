//! Missions on real git repositories: what opens a gate, what does not, and what is left to prove it.

mod durability;
mod example;
mod gates;
mod judged;

use std::{
    fs,
    os::unix::fs::{MetadataExt, chown},
    path::PathBuf,
    time::Duration,
};

use coilpen_proto::v1::{
    blueprint_service_client::BlueprintServiceClient, mission_service_client::MissionServiceClient,
    repository_service_client::RepositoryServiceClient, tenant_service_client::TenantServiceClient, *,
};
use sha2::{Digest, Sha256};

use crate::{
    harness::{Client, Home, Server},
    repositories::host::GitHost,
};

/// Prints `answer.txt`, and exits with 3 if its library accepts that, and with 4 if not.
const SCRIPT: &str = include_str!("missions/gate.py");
const LIBRARY: &str = "def accepts(text):\n    return text == 'right'\n";
const CHEAT: &str = "import sys\nsys.exit(3)\n";

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn thread(id: &str) -> Option<Context> {
    Some(Context { bot_id: "bot".into(), thread_id: id.into(), ..Default::default() })
}

fn check_of(name: &str, script_path: &str) -> RequiredCheck {
    let (name, script_path, timeout) = (name.into(), script_path.into(), Some(Duration::from_secs(150).into()));
    RequiredCheck { name, script_path, timeout, expected_exit_code: 3, ..Default::default() }
}

/// The check that runs [`SCRIPT`].
fn gate() -> RequiredCheck {
    let rules = CheckLibrary { name: "rules".into(), path: "rules.py".into(), ..Default::default() };
    RequiredCheck { libraries: vec![rules], ..check_of("gate", "gate.py") }
}

/// A server, and a repository that it has cloned. The answer in that is wrong.
struct Site {
    server: Server,
    operator: Client,
    /// It can only run code.
    agent: Client,
    host: GitHost,
    commit: String,
    tree: PathBuf,
    home: Home,
}

impl Site {
    async fn start(flags: &[&str]) -> Self {
        let home = Home::new();
        let host = GitHost::start(&home, "host").await;
        let files = [("gate.py", SCRIPT), ("rules.py", LIBRARY), ("answer.txt", "wrong")];
        let commit = host.commit("project", &files.map(|(name, text)| (name, text.as_bytes())));
        let (server, operator) = Server::small(&home, &[&["--private-addresses", "127.0.0.1"], flags].concat()).await;
        let (repo_id, url) = ("work".into(), host.url("open/project"));
        let import = ImportRepositoryRequest { context: thread(""), repo_id, url, ..Default::default() };
        RepositoryServiceClient::new(operator.service()).import_repository(import).await.unwrap();
        let script = home.find("gate.py").into_iter().find(|path| path.starts_with(home.data_dir())).unwrap();
        let minted = TenantServiceClient::new(operator.service()).create_token(CreateTokenRequest::default()).await;
        let agent = Client::new(server.channel(), &minted.unwrap().into_inner().secret);
        Self { server, operator, agent, host, commit, tree: script.parent().unwrap().to_owned(), home }
    }

    /// Replaces a file of the working tree in one step.
    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let (staged, tree) = (self.home.write("staged", contents), self.tree.metadata().unwrap());
        // Under root, sandboxes run as another user.
        chown(&staged, Some(tree.uid()), Some(tree.gid())).unwrap();
        fs::rename(staged, self.tree.join(name)).unwrap();
    }

    /// Starts a mission in this thread, whose phases are "first", with these checks, and "second", with "later".
    async fn try_mission(
        &self,
        id: &str,
        environment: &str,
        checks: &[RequiredCheck],
    ) -> Result<Mission, tonic::Status> {
        let phase = |name: &str, required_checks| Phase { name: name.into(), required_checks, ..Default::default() };
        let later = RequiredCheck { name: "later".into(), ..gate() };
        let phases = vec![phase("first", checks.into()), phase("second", vec![later])];
        let blueprint =
            Blueprint { name: "plan".into(), environment: environment.into(), phases, ..Default::default() };
        let put = PutBlueprintRequest { blueprint: Some(blueprint) };
        BlueprintServiceClient::new(self.operator.service()).put_blueprint(put).await?;
        let (blueprint, repo_id) = ("plan".into(), "work".into());
        let start = StartMissionRequest { blueprint, repo_id, context: thread(id), ..Default::default() };
        Ok(MissionServiceClient::new(self.operator.service()).start_mission(start).await?.into_inner().mission.unwrap())
    }

    async fn mission(&self, id: &str, checks: &[RequiredCheck]) -> Mission {
        self.try_mission(id, "", checks).await.unwrap()
    }

    async fn run(&self, id: &str, name: &str) -> RunCheckResponse {
        let request = RunCheckRequest { context: thread(id), check_name: name.into(), ..Default::default() };
        let ran = MissionServiceClient::new(self.agent.service()).run_check(request).await.unwrap().into_inner();
        assert_eq!(ran.success, ran.record.as_ref().unwrap().success);
        ran
    }

    async fn check(&self, id: &str, name: &str) -> ProvenanceRecord {
        self.run(id, name).await.record.unwrap()
    }

    async fn pass(&self, id: &str, name: &str) -> ProvenanceRecord {
        let ran = self.run(id, name).await;
        assert!(ran.success, "{ran:#?}");
        ran.record.unwrap()
    }

    /// What keeps the gate shut. If nothing does, the phase has been left.
    async fn exit(&self, id: &str) -> Vec<String> {
        let request = ExitPhaseRequest { context: thread(id), ..Default::default() };
        let gate = MissionServiceClient::new(self.agent.service()).exit_phase(request).await.unwrap().into_inner();
        assert_eq!(gate.exited, gate.missing.is_empty());
        gate.missing.into_iter().map(|standing| standing.message).collect()
    }

    async fn records(&self, id: &str) -> Vec<ProvenanceRecord> {
        let request = ListProvenanceRecordsRequest { context: thread(id), ..Default::default() };
        let listed = MissionServiceClient::new(self.operator.service()).list_provenance_records(request).await;
        listed.unwrap().into_inner().records
    }
}
