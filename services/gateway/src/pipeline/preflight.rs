//! Waits until code can run, and has it scanned.

use coilpen_proto::internal::{ScanRequest, ScanResponse};
use tokio::time::Instant;
use tonic::Code;

use super::{Pipeline, admit::Admitted};
use crate::{
    backoff::Backoff,
    error::{CallError, Field},
    peers::Fault,
    readiness::Target,
};

/// A verdict, and where the code goes if it may run.
pub(super) struct Scanned {
    pub(super) scan: ScanResponse,
    pub(super) target: Target,
}

impl Pipeline {
    /// No code runs without a verdict. A scan has no effects, so it is retried freely.
    pub(super) async fn preflight(&self, admitted: &Admitted) -> Result<Scanned, CallError> {
        let mut target = self.readiness.target(self.config.peer_patience).await?;
        target.build = admitted.named_build.clone().unwrap_or(target.build);
        let (began, mut backoff) = (Instant::now(), Backoff::brief());
        loop {
            let (code, libraries) = (admitted.request.code.clone(), admitted.request.libraries.clone());
            let fault = match self.policy.scan(ScanRequest { code, libraries }).await {
                Ok(scan) => return Ok(Scanned { scan, target }),
                Err(Fault::Answered(status)) if status.code() == Code::InvalidArgument => {
                    return Err(Field::Code.invalid(format!("cannot be scanned: {}", status.message())));
                }
                Err(fault) => fault,
            };
            self.readiness.recheck();
            if matches!(fault, Fault::Answered(_)) || began.elapsed() >= self.config.peer_patience {
                return Err(CallError::PeerUnavailable(format!("the policy service gave no verdict: {fault}")));
            }
            self.shutdown.draining.run_until_cancelled(backoff.pause()).await.ok_or(CallError::Draining)?;
        }
    }
}
