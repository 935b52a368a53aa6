//! The gRPC front of the audit log.

use std::sync::Arc;

use coilpen_proto::v1::{
    audit_service_server::{AuditService, AuditServiceServer},
    *,
};
use coilpen_store::Store;
use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use tonic::{Request, Response, service::Routes};
use tower::Layer;

use super::{Reply, open};
use crate::{Config, audit::AuditLog, auth::Tokens, routes::guard};

const MAX_REQUEST_BYTES: usize = 1 << 20;

pub(crate) fn serve(routes: Routes, tokens: &Arc<Tokens>, config: &Config, store: &Store) -> Routes {
    let server = AuditServiceServer::new(Front(AuditLog::new(config, store)));
    routes.add_service(guard(tokens, MAX_REQUEST_BYTES).layer(server.max_decoding_message_size(MAX_REQUEST_BYTES)))
}

struct Front(AuditLog);

#[tonic::async_trait]
impl AuditService for Front {
    type ExportAuditLogStream = BoxStream<'static, Result<ExportAuditLogResponse, tonic::Status>>;

    async fn list_audit_entries(&self, request: Request<ListAuditEntriesRequest>) -> Reply<ListAuditEntriesResponse> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.0.list(&caller, request).await?))
    }

    async fn export_audit_log(&self, request: Request<ExportAuditLogRequest>) -> Reply<Self::ExportAuditLogStream> {
        let (caller, request) = open(request)?;
        let chunks = self.0.export(&caller, request).await?;
        Ok(Response::new(chunks.map_ok(|data| ExportAuditLogResponse { data }).err_into().boxed()))
    }

    async fn verify_audit_log(&self, request: Request<VerifyAuditLogRequest>) -> Reply<VerifyAuditLogResponse> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.0.verify(&caller, request).await?))
    }

    async fn seal_audit_log(&self, request: Request<SealAuditLogRequest>) -> Reply<SealAuditLogResponse> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.0.seal(&caller, request).await?))
    }

    async fn list_signing_keys(&self, request: Request<ListSigningKeysRequest>) -> Reply<ListSigningKeysResponse> {
        Ok(Response::new(self.0.keys(request.into_inner()).await?))
    }
}
