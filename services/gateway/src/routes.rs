//! What the gateway serves.

use std::sync::Arc;

use coilpen_proto::v1::execution_service_server::ExecutionServiceServer;
use coilpen_store::Store;
use tonic::service::Routes;
use tonic_health::{pb::health_server::HealthServer, server::HealthService};
use tower::Layer;

use crate::{GatewayError, auth::AuthLayer, grpc::ExecutionFront, pipeline::Pipeline};

const MAX_REQUEST_BYTES: usize = 32 << 20;

pub(crate) fn assemble(pipeline: &Arc<Pipeline>, store: Store) -> Result<Routes, GatewayError> {
    let executions =
        ExecutionServiceServer::new(ExecutionFront::new(pipeline)).max_decoding_message_size(MAX_REQUEST_BYTES);
    let health = HealthServer::new(HealthService::from_health_reporter(pipeline.readiness.reporter()));
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(coilpen_proto::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    // Authentication wraps the decoder, so a stranger's request is never read. Health and reflection are open: probes
    // carry no token, and the schema is public.
    Ok(Routes::new(AuthLayer::new(store).layer(executions))
        .add_service(health)
        .add_service(reflection().build_v1().map_err(GatewayError::Reflection)?)
        .add_service(reflection().build_v1alpha().map_err(GatewayError::Reflection)?))
}
