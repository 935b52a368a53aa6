//! An env-manager that answers as the test says. A build's digest is its interpreter and its packages, spelled out.

use std::{collections::BTreeMap, sync::Arc};

use coilpen_proto::{
    Link,
    internal::{build_service_server::*, make_build_request::Basis, *},
    status::with_reason,
};
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use tokio::sync::watch;
use tonic::{Code, Request, Response, Status, service::Routes};

use crate::rig::soon;

#[derive(Default)]
pub struct Shelf {
    pub pythons: Vec<String>,
    pub builds: BTreeMap<String, Build>,
    /// While this is set, no named build ends.
    pub held: bool,
    /// The calls of `MakeBuild` that are open.
    pub building: usize,
    pub makes: Vec<MakeBuildRequest>,
    pub look_ups: usize,
    pub collections: Vec<CollectBuildsRequest>,
    pub unreachable: bool,
}

impl Shelf {
    fn make(&mut self, request: &MakeBuildRequest) -> Result<MadeBuild, Status> {
        let python = self.pythons.iter().find(|version| version.starts_with(&request.python_version)).cloned();
        let python = python.ok_or_else(|| with_reason(Code::FailedPrecondition, "PYTHON_NOT_INSTALLED", "none"))?;
        let mut lines: Vec<&str> = match &request.basis {
            Some(Basis::ExactLock(lock)) => lock.lines().collect(),
            _ => request.requirements.iter().map(|line| line.split(' ').next().unwrap()).collect(),
        };
        lines.sort();
        if lines.contains(&"absent") {
            return Err(with_reason(Code::FailedPrecondition, "UNRESOLVABLE", "absent is not on the index"));
        } else if lines.contains(&"unlucky") {
            return Err(Status::internal("cannot write /srv/builds"));
        }
        let pins = lines.iter().map(|line| line.split_once("==").unwrap_or((line, "1")));
        let packages: Vec<_> =
            pins.map(|(name, version)| Package { name: name.into(), version: version.into() }).collect();
        let pins: Vec<_> = packages.iter().map(|it| format!("{}=={}", it.name, it.version)).collect();
        let digest = format!("{python} {}", pins.join(" "));
        let build = Build { digest: digest.clone(), python_version: python, packages, ..Build::default() };
        let reused = self.builds.insert(digest, build.clone()).is_some();
        Ok(MadeBuild { build: Some(build), lock: pins.join("\n"), reused })
    }
}

/// The first field is the outcome for `default`, and is `None` while that is building.
#[derive(Clone)]
pub struct ScriptedBuilds(pub Arc<watch::Sender<Option<Result<(), Status>>>>, Arc<watch::Sender<Shelf>>);

impl ScriptedBuilds {
    pub fn built() -> Self {
        let shelf = Shelf { pythons: vec!["3.12.1".into(), "3.9.2".into()], ..Shelf::default() };
        Self(Arc::new(watch::Sender::new(Some(Ok(())))), Arc::new(watch::Sender::new(shelf)))
    }

    pub fn link(&self) -> Link {
        Link::in_process(Routes::new(BuildServiceServer::new(self.clone())))
    }

    pub fn with<T>(&self, change: impl FnOnce(&mut Shelf) -> T) -> T {
        let mut answer = None;
        self.1.send_modify(|shelf| answer = Some(change(shelf)));
        answer.unwrap()
    }

    pub async fn until(&self, condition: impl FnMut(&Shelf) -> bool) {
        soon(self.1.subscribe().wait_for(condition)).await.unwrap();
    }
}

struct OpenCall(ScriptedBuilds);

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.0.with(|shelf| shelf.building -= 1);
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
        use ensure_default_build_response::Step;
        let mut outcome = self.0.subscribe();
        let progress = stream::iter([Ok(Step::Progress("installing".into()))]);
        let end = stream::once(async move {
            outcome.wait_for(Option::is_some).await.unwrap().clone().unwrap()?;
            let packages = vec![Package { name: "six".into(), version: "1".into() }];
            let default_requirements = vec!["Six>=1".into()];
            Ok(Step::Build(Build { digest: "b111d".into(), packages, default_requirements, ..Build::default() }))
        });
        let steps = progress.chain(end).map(|step| step.map(|step| EnsureDefaultBuildResponse { step: Some(step) }));
        Ok(Response::new(steps.boxed()))
    }

    async fn make_build(&self, request: Request<MakeBuildRequest>) -> Reply<Self::MakeBuildStream> {
        use make_build_response::Step;
        let (request, call) = (request.into_inner(), OpenCall(self.clone()));
        self.with(|shelf| {
            shelf.building += 1;
            shelf.makes.push(request.clone());
        });
        let end = stream::once(async move {
            call.0.until(|shelf| !shelf.held).await;
            call.0.with(|shelf| shelf.make(&request)).map(Step::Made)
        });
        let steps = stream::iter([Ok(Step::Progress("resolving".into()))]).chain(end);
        Ok(Response::new(steps.map(|step| step.map(|step| MakeBuildResponse { step: Some(step) })).boxed()))
    }

    async fn ensure_own_build(
        &self,
        _: Request<EnsureOwnBuildRequest>,
    ) -> Result<Response<EnsureOwnBuildResponse>, Status> {
        Err(Status::unimplemented("only an executor asks for this"))
    }

    async fn get_lock(&self, request: Request<GetLockRequest>) -> Reply<GetLockResponse> {
        Ok(GetLockResponse { lock: format!("lock of {}", request.into_inner().digest) }.into())
    }

    async fn list_pythons(&self, _: Request<ListPythonsRequest>) -> Reply<ListPythonsResponse> {
        Ok(ListPythonsResponse { versions: self.with(|shelf| shelf.pythons.clone()) }.into())
    }

    async fn collect_builds(&self, request: Request<CollectBuildsRequest>) -> Reply<CollectBuildsResponse> {
        self.with(|shelf| shelf.collections.push(request.into_inner()));
        Ok(CollectBuildsResponse::default().into())
    }

    async fn get_build(&self, request: Request<GetBuildRequest>) -> Reply<GetBuildResponse> {
        self.with(|shelf| {
            shelf.look_ups += 1;
            match shelf.builds.get(&request.get_ref().digest) {
                _ if shelf.unreachable => Err(Status::unavailable("connection reset")),
                Some(build) => Ok(GetBuildResponse { build: Some(build.clone()) }.into()),
                None => Err(with_reason(Code::NotFound, "BUILD_NOT_FOUND", "no such build")),
            }
        })
    }

    async fn fetch_build(&self, _: Request<FetchBuildRequest>) -> Reply<Self::FetchBuildStream> {
        Err(Status::unimplemented("only executors call this"))
    }
}
