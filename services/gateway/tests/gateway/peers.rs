//! A policy service and an env-manager that answer as the test says.

use std::sync::Arc;

use coilpen_proto::{
    Link, MAX_INTERNAL_MESSAGE_BYTES,
    internal::{build_service_server::*, ensure_default_build_response::Step, policy_service_server::*, *},
    v1::SafetyGuidance,
};
use futures_util::{StreamExt, stream::BoxStream};
use tokio::sync::watch;
use tonic::{Request, Response, Status, service::Routes};

#[derive(Clone)]
pub struct ScriptedPolicy(pub Arc<watch::Sender<Result<Vec<SafetyGuidance>, Status>>>);

impl ScriptedPolicy {
    pub fn allowing() -> Self {
        Self(Arc::new(watch::Sender::new(Ok(Vec::new()))))
    }

    pub fn link(&self) -> Link {
        let server = PolicyServiceServer::new(self.clone()).max_decoding_message_size(MAX_INTERNAL_MESSAGE_BYTES);
        Link::in_process(Routes::new(server))
    }
}

#[tonic::async_trait]
impl PolicyService for ScriptedPolicy {
    async fn scan(&self, request: Request<ScanRequest>) -> Result<Response<ScanResponse>, Status> {
        let imports =
            request.into_inner().libraries.into_iter().map(|module| Import { module, ..Default::default() }).collect();
        let violations = self.0.borrow().clone()?;
        Ok(ScanResponse { violations, imports, preloaded_names: vec!["json".into()], ..Default::default() }.into())
    }
}

/// `None` while it is building.
#[derive(Clone)]
pub struct ScriptedBuilds(pub Arc<watch::Sender<Option<Result<(), Status>>>>);

impl ScriptedBuilds {
    pub fn built() -> Self {
        Self(Arc::new(watch::Sender::new(Some(Ok(())))))
    }

    pub fn link(&self) -> Link {
        Link::in_process(Routes::new(BuildServiceServer::new(self.clone())))
    }
}

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl BuildService for ScriptedBuilds {
    type EnsureDefaultBuildStream = BoxStream<'static, Result<EnsureDefaultBuildResponse, Status>>;
    type FetchBuildStream = BoxStream<'static, Result<FetchBuildResponse, Status>>;
    type MakeBuildStream = BoxStream<'static, Result<MakeBuildResponse, Status>>;

    async fn ensure_default_build(
        &self,
        _: Request<EnsureDefaultBuildRequest>,
    ) -> Reply<Self::EnsureDefaultBuildStream> {
        let mut outcome = self.0.subscribe();
        let progress = futures_util::stream::iter([Ok(Step::Progress("installing".into()))]);
        let end = futures_util::stream::once(async move {
            outcome.wait_for(Option::is_some).await.unwrap().clone().unwrap()?;
            Ok(Step::Build(Build { digest: "b111d".into(), ..Build::default() }))
        });
        let steps = progress.chain(end).map(|step| step.map(|step| EnsureDefaultBuildResponse { step: Some(step) }));
        Ok(Response::new(steps.boxed()))
    }

    async fn make_build(&self, _: Request<MakeBuildRequest>) -> Reply<Self::MakeBuildStream> {
        Err(Status::unimplemented("only `default` is scripted"))
    }

    async fn get_lock(&self, _: Request<GetLockRequest>) -> Reply<GetLockResponse> {
        Err(Status::unimplemented("only `default` is scripted"))
    }

    async fn list_pythons(&self, _: Request<ListPythonsRequest>) -> Reply<ListPythonsResponse> {
        Err(Status::unimplemented("only `default` is scripted"))
    }

    async fn collect_builds(&self, _: Request<CollectBuildsRequest>) -> Reply<CollectBuildsResponse> {
        Err(Status::unimplemented("only `default` is scripted"))
    }

    async fn get_build(&self, _: Request<GetBuildRequest>) -> Reply<GetBuildResponse> {
        Err(Status::unimplemented("only executors call this"))
    }

    async fn fetch_build(&self, _: Request<FetchBuildRequest>) -> Reply<Self::FetchBuildStream> {
        Err(Status::unimplemented("only executors call this"))
    }
}
