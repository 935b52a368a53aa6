//! The policy service.

use std::time::Duration;

use coilpen_proto::{
    Link, MAX_INTERNAL_MESSAGE_BYTES,
    internal::{
        JudgeRequest, JudgeResponse, ScanRequest, ScanResponse, judge_service_client::JudgeServiceClient,
        policy_service_client::PolicyServiceClient,
    },
};

use super::fault::{Fault, within};

const SCAN_TIMEOUT: Duration = Duration::from_secs(60);

/// The policy service keeps to its own `judge_timeout`. This is for a service that has stopped answering.
const JUDGE_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) struct Policy {
    scanner: PolicyServiceClient<Link>,
    judge: JudgeServiceClient<Link>,
}

impl Policy {
    pub(crate) fn new(link: Link) -> Self {
        let scanner = PolicyServiceClient::new(link.clone()).max_decoding_message_size(MAX_INTERNAL_MESSAGE_BYTES);
        Self { scanner, judge: JudgeServiceClient::new(link) }
    }

    pub(crate) async fn scan(&self, request: ScanRequest) -> Result<ScanResponse, Fault> {
        within(SCAN_TIMEOUT, self.scanner.clone().scan(request)).await
    }

    pub(crate) async fn judge(&self, request: JudgeRequest) -> Result<JudgeResponse, Fault> {
        within(JUDGE_TIMEOUT, self.judge.clone().judge(request)).await
    }
}
