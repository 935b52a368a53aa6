//! Turns documents into Markdown. A parser that is fed a stranger's file is no safer than a stranger's code, so each
//! document gets a run of its own, with no network.

use std::{sync::Arc, time::Duration};

use coilpen_proto::{
    MAX_INTERNAL_MESSAGE_BYTES,
    internal::{
        ExtractMarkdownRequest, ExtractMarkdownResponse, Finished, HostPatterns, Limits, NetworkRules, Run,
        StartRequest,
        document_service_server::{DocumentService, DocumentServiceServer},
        event::Event as Kind,
        start_request::Work,
    },
    status::{internal_reason, with_reason},
    v1::{self, Cause, InputFile, WorkspacePath},
};
use serde::Deserialize;
use tokio::sync::Semaphore;
use tonic::{Code, Request, Response, Status, service::Routes};
use uuid::Uuid;

use crate::{Shared, error::fault, job::Job, registry::Admission, run};

const READERS: &str = include_str!("../../runtime/documents.txt");
const CODE: &str = "from coilpen_documents import extract\nresult = extract('document', name)._asdict()";
const TIMEOUT: Duration = Duration::from_secs(60);
const MEMORY_BYTES: u64 = 512 << 20;
/// Room for the longest Markdown that the Python returns, however much of it JSON must escape.
const RESULT_BYTES: u64 = 64 << 20;

/// So that a bulk upload leaves slots for people's code.
static TURNS: Semaphore = Semaphore::const_new(2);

pub(crate) fn serve(routes: Routes, shared: &Arc<Shared>) -> Routes {
    let server = DocumentServiceServer::new(Service(shared.clone()));
    routes.add_service(server.max_decoding_message_size(MAX_INTERNAL_MESSAGE_BYTES))
}

struct Service(Arc<Shared>);

#[tonic::async_trait]
impl DocumentService for Service {
    async fn extract_markdown(
        &self,
        request: Request<ExtractMarkdownRequest>,
    ) -> Result<Response<ExtractMarkdownResponse>, Status> {
        let build = self.0.zygotes.builds.own("the readers of documents", READERS, "").await.map_err(fault)?;
        let job = Job::try_from(order(request.into_inner(), &build.described.digest))?;
        let (shared, turn) = (self.0.clone(), TURNS.acquire().await);
        // In a task, so that the run is seen to its end even if the caller leaves.
        let finished = self.0.tasks.spawn(async move { (see_through(shared, job).await, turn, build).0 });
        answer(*finished.await.map_err(fault)??).map(Response::new)
    }
}

fn order(request: ExtractMarkdownRequest, build_digest: &str) -> StartRequest {
    let ExtractMarkdownRequest { tenant_id, name, data, disk_bytes, inodes } = request;
    let limits = Limits {
        timeout: Some(TIMEOUT.into()),
        cpu_seconds: TIMEOUT.as_secs(),
        memory_bytes: MEMORY_BYTES,
        file_size_bytes: (data.len() as u64).max(1 << 20),
        open_files: 64,
        tasks: 8,
        spill_bytes: 4 << 10,
        result_bytes: RESULT_BYTES,
        disk_bytes,
        inodes,
    };
    let variables_json = serde_json::json!({ "name": name }).to_string();
    let location = Some(WorkspacePath { path: "document".into(), ..Default::default() });
    StartRequest {
        execution_id: format!("document-{}", Uuid::new_v4()),
        tenant_id,
        environment: "documents".into(),
        build_digest: build_digest.into(),
        limits: Some(limits),
        work: Some(Work::Run(Run { code: CODE.into(), variables_json, ..Default::default() })),
        network: Some(NetworkRules { allowed_hosts: vec![HostPatterns::default()], ..Default::default() }),
        files: vec![InputFile { location, data }],
        ..Default::default()
    }
}

/// It goes through the registry so that a drain can stop it.
async fn see_through(shared: Arc<Shared>, job: Job) -> Result<Box<Finished>, Status> {
    let id = job.id.clone();
    let Admission::New(execution) = shared.registry.admit(&id) else {
        return Err(with_reason(Code::Unavailable, internal_reason::DRAINING, "the executor is stopping"));
    };
    run::run(shared.clone(), job, execution.clone()).await;
    let (mut seen, mut last) = (0, None);
    while let Some(event) = execution.events.after(seen).await.unwrap_or_default().pop() {
        (seen, last) = (event.sequence, event.event);
    }
    shared.registry.ack(&id, seen);
    match last {
        Some(Kind::Finished(finished)) => Ok(finished),
        _ => Err(fault("the run left no outcome")),
    }
}

/// `coilpen_documents.Extraction`.
#[derive(Deserialize)]
struct Extraction {
    markdown: Option<String>,
    note: String,
}

fn answer(finished: Finished) -> Result<ExtractMarkdownResponse, Status> {
    let status = finished.status();
    let note = match finished.failure.unwrap_or_default().cause() {
        _ if status == v1::Status::Succeeded => {
            let Extraction { markdown, note } = serde_json::from_str(&finished.result_json).map_err(fault)?;
            return Ok(ExtractMarkdownResponse { markdown, note });
        }
        Cause::Timeout | Cause::CpuLimit => format!("reading it takes more than {} s", TIMEOUT.as_secs()),
        Cause::MemoryLimit => format!("reading it takes more than {} MiB of memory", MEMORY_BYTES >> 20),
        Cause::DiskLimit => "the tenant's workspaces have no room to read it in".into(),
        Cause::Crash => "it made its reader crash".into(),
        _ => return Err(fault(finished.error.unwrap_or_default().message)),
    };
    Ok(ExtractMarkdownResponse { markdown: None, note })
}
