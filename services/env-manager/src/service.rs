//! `BuildService` over gRPC.

use std::sync::{Arc, Mutex, PoisonError};

use coilpen_proto::{
    internal::{
        Build, EnsureDefaultBuildRequest, EnsureDefaultBuildResponse, FetchBuildRequest, FetchBuildResponse,
        GetBuildRequest, GetBuildResponse, Package, build_service_server::BuildService, ensure_default_build_response,
    },
    status::{
        internal_reason::{BUILD_FAILED, BUILD_NOT_FOUND},
        with_reason,
    },
};
use tokio::sync::mpsc;
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use tonic::{Code, Request, Response, Status, codegen::BoxStream};

use crate::{
    archive,
    builder::Builder,
    builds::Manifest,
    digest::Digest,
    job::{Job, Step},
    modules::Modules,
};

#[derive(Debug)]
pub struct Service {
    builder: Arc<Builder>,
    default_job: Mutex<Option<Job>>,
}

impl Service {
    pub fn new(builder: Builder) -> Self {
        Self { builder: Arc::new(builder), default_job: Mutex::default() }
    }

    /// Joins the job in progress, or starts one. A finished job is never reused, so a failure is tried again and a
    /// changed interpreter is noticed.
    fn default_job(&self) -> Result<Job, Status> {
        let mut slot = self.default_job.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(job) = slot.as_ref().filter(|job| job.is_running()) {
            return Ok(job.clone());
        }
        let builder = Arc::clone(&self.builder);
        let job = Job::start(move |progress| Ok(describe(builder.ensure_default(progress)?, &builder)))
            .map_err(|error| build_failed(format!("cannot start the build's thread: {error}")))?;
        Ok(slot.insert(job).clone())
    }

    async fn manifest(&self, digest: String) -> Result<Manifest, Status> {
        let digest = Digest::try_from(digest)
            .map_err(|error| with_reason(Code::InvalidArgument, "INVALID_DIGEST", error.to_string()))?;
        let builds = self.builder.builds.clone();
        let read = move || match builds.manifest(&digest) {
            Ok(Some(manifest)) => Ok(manifest),
            Ok(None) => Err(with_reason(Code::NotFound, BUILD_NOT_FOUND, format!("no build has the digest {digest}"))),
            Err(error) => Err(unreadable(error)),
        };
        tokio::task::spawn_blocking(read).await.map_err(unreadable)?
    }
}

#[tonic::async_trait]
impl BuildService for Service {
    type EnsureDefaultBuildStream = ReceiverStream<Result<EnsureDefaultBuildResponse, Status>>;
    type FetchBuildStream = BoxStream<FetchBuildResponse>;

    async fn ensure_default_build(
        &self,
        _: Request<EnsureDefaultBuildRequest>,
    ) -> Result<Response<Self::EnsureDefaultBuildStream>, Status> {
        let (sender, receiver) = mpsc::channel(1);
        tokio::spawn(relay(self.default_job()?, sender));
        Ok(Response::new(ReceiverStream::new(receiver)))
    }

    async fn get_build(&self, request: Request<GetBuildRequest>) -> Result<Response<GetBuildResponse>, Status> {
        let manifest = self.manifest(request.into_inner().digest).await?;
        let builder = Arc::clone(&self.builder);
        let build = tokio::task::spawn_blocking(move || describe(manifest, &builder)).await.map_err(unreadable)?;
        Ok(Response::new(GetBuildResponse { build: Some(build) }))
    }

    async fn fetch_build(
        &self,
        request: Request<FetchBuildRequest>,
    ) -> Result<Response<Self::FetchBuildStream>, Status> {
        let manifest = self.manifest(request.into_inner().digest).await?;
        let chunks = ReceiverStream::new(archive::stream(self.builder.builds.folder(&manifest.digest)));
        let responses = chunks.map(|chunk| chunk.map(|data| FetchBuildResponse { data }).map_err(unreadable));
        Ok(Response::new(Box::pin(responses)))
    }
}

async fn relay(mut job: Job, caller: mpsc::Sender<Result<EnsureDefaultBuildResponse, Status>>) {
    use ensure_default_build_response::Step as Message;
    loop {
        let message = match job.next().await {
            Step::Progress(line) => Ok(Message::Progress(line)),
            Step::Built(build) => Ok(Message::Build(build)),
            Step::Failed(reason) => Err(build_failed(reason)),
        };
        let is_last = !matches!(message, Ok(Message::Progress(_)));
        let response = message.map(|step| EnsureDefaultBuildResponse { step: Some(step) });
        if caller.send(response).await.is_err() || is_last {
            return;
        }
    }
}

fn build_failed(reason: String) -> Status {
    with_reason(Code::FailedPrecondition, BUILD_FAILED, reason)
}

fn unreadable(cause: impl std::error::Error) -> Status {
    with_reason(Code::Internal, "BUILD_UNREADABLE", format!("the build is unreadable: {cause}"))
}

/// It blocks.
fn describe(manifest: Manifest, builder: &Builder) -> Build {
    let modules = Modules::of(&manifest, &builder.builds, &builder.variables);
    let Manifest { digest, interpreter, packages } = manifest;
    Build {
        digest: digest.to_string(),
        python_executable: interpreter.executable.to_string_lossy().into_owned(),
        python_version: interpreter.version,
        packages: packages.into_iter().map(|it| Package { name: it.name, version: it.version }).collect(),
        modules: modules.names,
        modules_are_incomplete: modules.incomplete,
    }
}
