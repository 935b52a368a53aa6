//! The gRPC front by which a gateway listens for calls.

use std::sync::Arc;

use coilpen_proto::internal::{
    RelayCallsRequest, RelayCallsResponse, relay_calls_request::Message, sdk_service_server::SdkService,
};
use futures_util::{StreamExt, stream::BoxStream};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use crate::Shared;

pub(super) struct Service(pub Arc<Shared>);

#[tonic::async_trait]
impl SdkService for Service {
    type RelayCallsStream = BoxStream<'static, Result<RelayCallsResponse, Status>>;

    async fn relay_calls(
        &self,
        request: Request<Streaming<RelayCallsRequest>>,
    ) -> Result<Response<Self::RelayCallsStream>, Status> {
        let (mut heard, tasks) = (request.into_inner(), self.0.tasks.clone());
        let (listener, queued) = self.0.sdk.gateways.join();
        let listen = async move {
            while let Ok(Some(RelayCallsRequest { message })) = heard.message().await {
                match message {
                    Some(Message::Answer(answer)) => listener.answered(answer),
                    Some(Message::Draining(_)) => listener.mark_draining(),
                    None => {}
                }
            }
        };
        // A stream that stayed open once the executor had drained would hold up its exit.
        tokio::spawn(async move {
            tokio::select! {
                () = listen => {}
                () = tasks.wait() => {}
            }
        });
        let said = UnboundedReceiverStream::new(queued);
        Ok(Response::new(said.map(|(message, _memory)| Ok(RelayCallsResponse { message: Some(message) })).boxed()))
    }
}
