//! The gRPC fronts of knowledge bases and attachments.

use std::sync::Arc;

use coilpen_proto::v1::{
    attachment_service_server::{AttachmentService, AttachmentServiceServer},
    knowledge_base_service_server::{KnowledgeBaseService, KnowledgeBaseServiceServer},
    *,
};
use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use tonic::{Request, Response, Status, Streaming, service::Routes};
use tower::Layer;

use super::{Reply, open};
use crate::{auth::Tokens, files::MAX_REQUEST_BYTES, knowledge::Library, pipeline::Pipeline, routes::guard};

pub(crate) fn serve(routes: Routes, tokens: &Arc<Tokens>, pipeline: &Arc<Pipeline>) -> Routes {
    let front = || Front(Library(Arc::clone(pipeline)));
    let bases = KnowledgeBaseServiceServer::new(front()).max_decoding_message_size(MAX_REQUEST_BYTES);
    let attachments = AttachmentServiceServer::new(front()).max_decoding_message_size(MAX_REQUEST_BYTES);
    routes
        .add_service(guard(tokens, MAX_REQUEST_BYTES).layer(bases))
        .add_service(guard(tokens, MAX_REQUEST_BYTES).layer(attachments))
}

struct Front(Library);

#[tonic::async_trait]
impl KnowledgeBaseService for Front {
    type ReadKnowledgeFileStream = BoxStream<'static, Result<ReadKnowledgeFileResponse, Status>>;

    async fn create_knowledge_base(
        &self,
        request: Request<CreateKnowledgeBaseRequest>,
    ) -> Reply<CreateKnowledgeBaseResponse> {
        let (caller, request) = open(request)?;
        let knowledge_base = Some(self.0.create_base(caller.tenant(), request).await?);
        Ok(Response::new(CreateKnowledgeBaseResponse { knowledge_base }))
    }

    async fn get_knowledge_base(&self, request: Request<GetKnowledgeBaseRequest>) -> Reply<GetKnowledgeBaseResponse> {
        let (caller, request) = open(request)?;
        let knowledge_base = Some(self.0.base(caller.tenant(), &request.knowledge_base_id).await?);
        Ok(Response::new(GetKnowledgeBaseResponse { knowledge_base }))
    }

    async fn list_knowledge_bases(
        &self,
        request: Request<ListKnowledgeBasesRequest>,
    ) -> Reply<ListKnowledgeBasesResponse> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.0.bases(caller.tenant(), request).await?))
    }

    async fn delete_knowledge_base(
        &self,
        request: Request<DeleteKnowledgeBaseRequest>,
    ) -> Reply<DeleteKnowledgeBaseResponse> {
        let (caller, request) = open(request)?;
        self.0.delete_base(caller.tenant(), request).await?;
        Ok(Response::new(DeleteKnowledgeBaseResponse {}))
    }

    async fn upload_knowledge_file(
        &self,
        request: Request<Streaming<UploadKnowledgeFileRequest>>,
    ) -> Reply<UploadKnowledgeFileResponse> {
        let (caller, parts) = open(request)?;
        Ok(Response::new(UploadKnowledgeFileResponse { file: Some(self.0.upload_file(&caller, parts).await?) }))
    }

    async fn list_knowledge_files(
        &self,
        request: Request<ListKnowledgeFilesRequest>,
    ) -> Reply<ListKnowledgeFilesResponse> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.0.files(caller.tenant(), request).await?))
    }

    async fn read_knowledge_file(
        &self,
        request: Request<ReadKnowledgeFileRequest>,
    ) -> Reply<Self::ReadKnowledgeFileStream> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.0.read_file(caller.tenant().clone(), request).await?.err_into().boxed()))
    }

    async fn delete_knowledge_file(
        &self,
        request: Request<DeleteKnowledgeFileRequest>,
    ) -> Reply<DeleteKnowledgeFileResponse> {
        let (caller, request) = open(request)?;
        self.0.delete_file(caller.tenant(), &request.knowledge_base_id, &request.name).await?;
        Ok(Response::new(DeleteKnowledgeFileResponse {}))
    }
}

#[tonic::async_trait]
impl AttachmentService for Front {
    async fn upload_attachment(
        &self,
        request: Request<Streaming<UploadAttachmentRequest>>,
    ) -> Reply<UploadAttachmentResponse> {
        let (caller, parts) = open(request)?;
        let attachment = Some(self.0.upload_attachment(&caller, parts).await?);
        Ok(Response::new(UploadAttachmentResponse { attachment }))
    }

    async fn get_attachment(&self, request: Request<GetAttachmentRequest>) -> Reply<GetAttachmentResponse> {
        let (caller, request) = open(request)?;
        let attachment = Some(self.0.attachment(caller.tenant(), &request.attachment_id).await?);
        Ok(Response::new(GetAttachmentResponse { attachment }))
    }

    async fn list_attachments(&self, request: Request<ListAttachmentsRequest>) -> Reply<ListAttachmentsResponse> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.0.attachments(caller.tenant(), request).await?))
    }

    async fn delete_attachment(&self, request: Request<DeleteAttachmentRequest>) -> Reply<DeleteAttachmentResponse> {
        let (caller, request) = open(request)?;
        self.0.delete_attachment(caller.tenant(), &request.attachment_id).await?;
        Ok(Response::new(DeleteAttachmentResponse {}))
    }
}
