//! The env-manager.

use std::time::Duration;

use coilpen_proto::{
    Link, MAX_INTERNAL_MESSAGE_BYTES,
    internal::{
        Build, CollectBuildsRequest, EnsureDefaultBuildRequest, GetBuildRequest, GetLockRequest, ListPythonsRequest,
        MadeBuild, MakeBuildRequest, build_service_client::BuildServiceClient, ensure_default_build_response::Step,
        make_build_response::Step as MakeStep,
    },
    v1::Destination,
};

use super::{Fault, fault::within};

const LOOK_UP_TIMEOUT: Duration = Duration::from_secs(10);
/// For calls that start interpreters or remove folders.
const CHORE_TIMEOUT: Duration = Duration::from_secs(300);

pub(crate) struct EnvManager(BuildServiceClient<Link>);

impl EnvManager {
    pub(crate) fn new(link: Link) -> Self {
        Self(BuildServiceClient::new(link).max_decoding_message_size(MAX_INTERNAL_MESSAGE_BYTES))
    }

    /// Waits for the `default` build, logging its progress. `on_progress` is called for each line.
    pub(crate) async fn default_build(&self, on_progress: impl Fn()) -> Result<Build, Fault> {
        let mut steps = self.0.clone().ensure_default_build(EnsureDefaultBuildRequest {}).await?.into_inner();
        while let Some(message) = steps.message().await? {
            match message.step {
                Some(Step::Build(build)) => return Ok(build),
                Some(Step::Progress(line)) => {
                    tracing::info!("{line}");
                    on_progress();
                }
                None => {}
            }
        }
        Err(Fault::Broken("the stream ended without a build".into()))
    }

    /// Returns a build, its lock, and whether it was there already. Dropping the call stops the work.
    pub(crate) async fn make_build(
        &self,
        request: MakeBuildRequest,
        on_progress: impl Fn(String),
        on_destination: impl Fn(Destination),
    ) -> Result<(Build, String, bool), Fault> {
        let mut steps = self.0.clone().make_build(request).await?.into_inner();
        while let Some(message) = steps.message().await? {
            match message.step {
                Some(MakeStep::Made(MadeBuild { build: Some(build), lock, reused })) => {
                    return Ok((build, lock, reused));
                }
                Some(MakeStep::Progress(line)) => on_progress(line),
                Some(MakeStep::Destination(destination)) => on_destination(destination),
                _ => {}
            }
        }
        Err(Fault::Broken("the stream ended without a build".into()))
    }

    pub(crate) async fn build(&self, digest: &str) -> Result<Build, Fault> {
        let request = GetBuildRequest { digest: digest.to_owned() };
        let answer = within(LOOK_UP_TIMEOUT, self.0.clone().get_build(request)).await?;
        answer.build.ok_or_else(|| Fault::Broken("the answer has no build".into()))
    }

    pub(crate) async fn lock(&self, digest: &str) -> Result<String, Fault> {
        let request = GetLockRequest { digest: digest.to_owned() };
        Ok(within(LOOK_UP_TIMEOUT, self.0.clone().get_lock(request)).await?.lock)
    }

    pub(crate) async fn pythons(&self) -> Result<Vec<String>, Fault> {
        Ok(within(CHORE_TIMEOUT, self.0.clone().list_pythons(ListPythonsRequest {})).await?.versions)
    }

    /// Returns the digests of the builds that were removed.
    pub(crate) async fn collect(&self, keep: Vec<String>, min_age: Duration) -> Result<Vec<String>, Fault> {
        let request = CollectBuildsRequest { keep, min_age: Some(min_age.into()) };
        Ok(within(CHORE_TIMEOUT, self.0.clone().collect_builds(request)).await?.removed)
    }
}
