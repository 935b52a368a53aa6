//! The gRPC front of package settings.

use coilpen_proto::v1::{environment_settings_service_server::EnvironmentSettingsService, *};
use coilpen_store::PolicyLayer;
use tonic::{Request, Response};

use super::{Reply, open};
use crate::environments::{PackageSettings, SettingsPatch};

pub(crate) struct EnvironmentSettingsFront(pub(crate) PackageSettings);

#[tonic::async_trait]
impl EnvironmentSettingsService for EnvironmentSettingsFront {
    async fn get_package_settings(
        &self,
        request: Request<GetPackageSettingsRequest>,
    ) -> Reply<GetPackageSettingsResponse> {
        let (caller, request) = open(request)?;
        Ok(Response::new(GetPackageSettingsResponse { settings: Some(self.0.get(&caller, &request.tenant).await?) }))
    }

    async fn update_granted_package_settings(
        &self,
        request: Request<UpdateGrantedPackageSettingsRequest>,
    ) -> Reply<UpdateGrantedPackageSettingsResponse> {
        let (caller, request) = open(request)?;
        let patch =
            SettingsPatch::parse(PolicyLayer::Granted, request.settings, request.update_mask.map(|it| it.paths))?;
        let settings = self.0.update(&caller, &request.tenant, &patch).await?;
        Ok(Response::new(UpdateGrantedPackageSettingsResponse { settings: Some(settings) }))
    }

    async fn update_own_package_settings(
        &self,
        request: Request<UpdateOwnPackageSettingsRequest>,
    ) -> Reply<UpdateOwnPackageSettingsResponse> {
        let (caller, request) = open(request)?;
        let patch = SettingsPatch::parse(PolicyLayer::Own, request.settings, request.update_mask.map(|it| it.paths))?;
        let settings = self.0.update(&caller, &request.tenant, &patch).await?;
        Ok(Response::new(UpdateOwnPackageSettingsResponse { settings: Some(settings) }))
    }
}
