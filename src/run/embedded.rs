//! A server inside this process, for one command. It opens no port.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use coilpen_proto::{
    Link,
    internal::{
        EnsureDefaultBuildRequest, build_service_client::BuildServiceClient, ensure_default_build_response::Step,
    },
};

use super::client::{CallError, Client, local_token};
use crate::{
    say,
    services::{AllInOne, AllInOneSettings, DataDir, Warming},
    settings::{self, Capacity, Preload},
};

pub struct Server {
    services: AllInOne,
    token_file: PathBuf,
}

impl Server {
    pub async fn start(settings: AllInOneSettings) -> anyhow::Result<Self> {
        let token_file = DataDir::locate(&settings.data)?.admin_token_file(&settings.gateway)?;
        // Work done ahead pays off only from the second run on.
        let capacity = Capacity { pool_size: 0, max_running: None, preload: Preload::Nothing };
        Ok(Self { services: AllInOne::start(settings, capacity, Warming::OnDemand).await?, token_file })
    }

    /// Waits until code can run. The first time that takes a build, whose progress is shown.
    pub async fn get_ready(&self) -> anyhow::Result<()> {
        self.show_build().await.map_err(CallError).context("cannot build the `default` environment")?;
        Ok(self.services.gateway.ready().await?)
    }

    async fn show_build(&self) -> Result<(), tonic::Status> {
        let mut builds = BuildServiceClient::new(self.services.env_manager.clone());
        let mut steps = builds.ensure_default_build(EnsureDefaultBuildRequest {}).await?.into_inner();
        while let Some(response) = steps.message().await? {
            if let Some(Step::Progress(line)) = response.step {
                say(line);
            }
        }
        Ok(())
    }

    pub fn client(&self, settings: &settings::Client) -> anyhow::Result<Client> {
        Client::new(Link::in_process(self.services.gateway.routes()), &local_token(settings, &self.token_file)?)
    }

    pub async fn stop(self) {
        self.services.drain(Duration::ZERO).await;
        self.services.close().await;
    }
}
