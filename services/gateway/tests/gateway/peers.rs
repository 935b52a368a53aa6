//! A policy service that answers as the test says.

use std::sync::Arc;

use coilpen_proto::{
    Link, MAX_INTERNAL_MESSAGE_BYTES,
    internal::{policy_service_server::*, *},
    v1::SafetyGuidance,
};
use tokio::sync::watch;
use tonic::{Request, Response, Status, service::Routes};

#[derive(Clone)]
pub struct ScriptedPolicy(pub Arc<watch::Sender<Result<Vec<SafetyGuidance>, Status>>>);

impl ScriptedPolicy {
    pub fn allowing() -> Self {
        Self(Arc::new(watch::Sender::new(Ok(Vec::new()))))
    }

    pub fn link(&self) -> Link {
        let server = PolicyServiceServer::new(self.clone()).max_decoding_message_size(MAX_INTERNAL_MESSAGE_BYTES);
        Link::in_process(Routes::new(server))
    }
}

#[tonic::async_trait]
impl PolicyService for ScriptedPolicy {
    async fn scan(&self, request: Request<ScanRequest>) -> Result<Response<ScanResponse>, Status> {
        let imports =
            request.into_inner().libraries.into_iter().map(|module| Import { module, ..Default::default() }).collect();
        let violations = self.0.borrow().clone()?;
        Ok(ScanResponse { violations, imports, preloaded_names: vec!["json".into()], ..Default::default() }.into())
    }
}
