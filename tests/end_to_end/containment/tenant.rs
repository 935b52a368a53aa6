//! A tenant of one test's own, with one workspace.

use coilpen_proto::v1::{
    CreateSessionRequest, CreateTenantRequest, CreateTokenRequest, Execution, TenantPolicy,
    tenant_service_client::TenantServiceClient,
};
use nix::unistd::Pid;
use serde_json::Value;
use tonic::Request;

use super::{host::Host, probe::Probe};
use crate::harness::{
    Client, Events, Home, Server, eventually, in_thread, processes_named, result_of, session::Notebook, unique,
};

/// Where in a session a probe is run.
#[derive(Clone, Copy)]
pub enum Origin {
    Cell,
    Child,
}

tokio::task_local! {
    /// Within its scope, [`Tenant::run`] uses a session.
    pub static ORIGIN: Origin;
}

pub struct Tenant {
    secret: String,
    pub client: Client,
    thread_id: &'static str,
}

fn as_operator<T>(home: &Home, message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert("authorization", format!("Bearer {}", home.token()).parse().unwrap());
    request
}

impl Tenant {
    pub async fn create(host: &Host, policy: TenantPolicy) -> Self {
        Self::create_on(&host.server, &host.home, policy).await
    }

    /// It may turn the rules off.
    pub async fn create_on(server: &Server, home: &Home, policy: TenantPolicy) -> Self {
        let (mut tenants, name) = (TenantServiceClient::new(server.channel()), format!("t-{}", unique()));
        let granted_policy = Some(TenantPolicy { allow_unsafe_mode: Some(true), ..policy });
        tenants
            .create_tenant(as_operator(home, CreateTenantRequest { name: name.clone(), granted_policy }))
            .await
            .unwrap();
        let token = CreateTokenRequest { tenant: name, ..Default::default() };
        let secret = tenants.create_token(as_operator(home, token)).await.unwrap().into_inner().secret;
        // The labels are the same for every tenant, so they cannot be what keeps two apart.
        Self { client: Client::new(server.channel(), &secret), secret, thread_id: "thread" }
    }

    /// The same tenant, in another workspace.
    pub fn in_another_thread(&self) -> Self {
        Self { secret: self.secret.clone(), client: self.client.clone(), thread_id: "another" }
    }

    /// The same tenant, calling a server that was restarted.
    pub fn on(self, host: &Host) -> Self {
        Self { client: Client::new(host.server.channel(), &self.secret), ..self }
    }

    pub async fn run(&self, probe: &Probe) -> Execution {
        let Ok(origin) = ORIGIN.try_get() else { return self.client.execute(probe.request(self.thread_id)).await };
        let notebook = self.open().await;
        let execution = probe.run_in(&notebook, origin).await;
        notebook.delete().await;
        execution
    }

    /// A new session in its workspace.
    pub async fn open(&self) -> Notebook {
        let request = CreateSessionRequest { context: in_thread(self.thread_id, "").context, ..Default::default() };
        self.client.try_open(request).await.unwrap()
    }

    /// The result of a probe that must run to its end.
    pub async fn result(&self, probe: &Probe) -> Value {
        result_of(&self.run(probe).await)
    }

    /// Starts a probe that takes this process name and then waits at the gate. Returns its pid on the host too.
    pub async fn start(&self, probe: &Probe, name: &str) -> (Events, Pid) {
        let mut events = self.client.stream(probe.request(self.thread_id)).await;
        assert!(events.advance().await);
        let find = async || {
            let execution = self.client.get(&events.id()).await;
            assert!(execution.end_time.is_none(), "it should be waiting: {execution:#?}");
            processes_named(name).pop()
        };
        let pid = eventually("the probe has taken its name", find).await;
        (events, pid)
    }

    pub async fn open_gate(&self) {
        self.result(&Probe::new("neighbour.open_gate")).await;
    }

    pub async fn cancel(&self, running: &Events) -> Execution {
        self.client.cancel(&running.id()).await
    }
}
