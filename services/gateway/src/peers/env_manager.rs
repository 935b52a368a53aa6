//! The env-manager.

use coilpen_proto::{
    Link, MAX_INTERNAL_MESSAGE_BYTES,
    internal::{
        Build, EnsureDefaultBuildRequest, build_service_client::BuildServiceClient, ensure_default_build_response::Step,
    },
};

use super::Fault;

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
}
