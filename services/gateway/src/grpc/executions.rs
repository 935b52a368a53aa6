//! The gRPC front of the pipeline.

use std::sync::Arc;

use coilpen_proto::v1::{execution_service_server::ExecutionService, *};
use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use tonic::{Request, Response, Status};

use super::{Reply, open};
use crate::{error::Field, pipeline::Pipeline};

pub(crate) struct ExecutionFront(Arc<Pipeline>);

impl ExecutionFront {
    pub(crate) fn new(pipeline: &Arc<Pipeline>) -> Self {
        Self(Arc::clone(pipeline))
    }
}

#[tonic::async_trait]
impl ExecutionService for ExecutionFront {
    type StreamExecuteStream = BoxStream<'static, Result<StreamExecuteResponse, Status>>;
    type WatchExecutionStream = BoxStream<'static, Result<WatchExecutionResponse, Status>>;

    async fn execute(&self, request: Request<ExecuteRequest>) -> Reply<ExecuteResponse> {
        let (caller, request) = open(request)?;
        let execution = self.0.submit(&caller, request).await?.outcome().await?;
        Ok(Response::new(ExecuteResponse { execution: Some(execution) }))
    }

    async fn stream_execute(&self, request: Request<StreamExecuteRequest>) -> Reply<Self::StreamExecuteStream> {
        let (caller, request) = open(request)?;
        let request = request.request.ok_or_else(|| Field::Request.invalid("is missing"))?;
        let events = self.0.submit(&caller, request).await?.events(None);
        Ok(Response::new(events.map_ok(|event| StreamExecuteResponse { event: Some(event) }).err_into().boxed()))
    }

    async fn watch_execution(&self, request: Request<WatchExecutionRequest>) -> Reply<Self::WatchExecutionStream> {
        let (caller, request) = open(request)?;
        let events = self.0.watch(&caller, &request.execution_id, request.after_sequence).await?;
        Ok(Response::new(events.map_ok(|event| WatchExecutionResponse { event: Some(event) }).err_into().boxed()))
    }

    async fn get_execution(&self, request: Request<GetExecutionRequest>) -> Reply<GetExecutionResponse> {
        let (caller, request) = open(request)?;
        let execution = self.0.get(&caller, &request.execution_id).await?;
        Ok(Response::new(GetExecutionResponse { execution: Some(execution) }))
    }

    async fn list_executions(&self, request: Request<ListExecutionsRequest>) -> Reply<ListExecutionsResponse> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.0.list(&caller, request).await?))
    }

    async fn cancel_execution(&self, request: Request<CancelExecutionRequest>) -> Reply<CancelExecutionResponse> {
        let (caller, request) = open(request)?;
        let execution = self.0.cancel(&caller, &request.execution_id).await?;
        Ok(Response::new(CancelExecutionResponse { execution: Some(execution) }))
    }

    async fn preflight(&self, request: Request<PreflightRequest>) -> Reply<PreflightResponse> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.0.dry_run(&caller, request).await?))
    }

    async fn read_content(&self, request: Request<ReadContentRequest>) -> Reply<ReadContentResponse> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.0.read_content(&caller, request).await?))
    }
}
