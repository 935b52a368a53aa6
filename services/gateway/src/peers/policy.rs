//! The policy service.

use std::time::Duration;

use coilpen_proto::{
    Link, MAX_INTERNAL_MESSAGE_BYTES,
    internal::{ScanRequest, ScanResponse, policy_service_client::PolicyServiceClient},
};

use super::fault::{Fault, within};

const SCAN_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Policy(PolicyServiceClient<Link>);

impl Policy {
    pub(crate) fn new(link: Link) -> Self {
        Self(PolicyServiceClient::new(link).max_decoding_message_size(MAX_INTERNAL_MESSAGE_BYTES))
    }

    pub(crate) async fn scan(&self, request: ScanRequest) -> Result<ScanResponse, Fault> {
        within(SCAN_TIMEOUT, self.0.clone().scan(request)).await
    }
}
