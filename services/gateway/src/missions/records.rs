//! Reading provenance records, and signing them as receipts.

use coilpen_proto::v1;
use coilpen_store::{ExecutionId, StoreError};
use serde_json::{Value, json};
use tonic::Code;

use super::Missions;
use crate::{
    auth::Caller,
    error::{CallError, Field},
    paging::Pager,
    signing::Signer,
    stored,
};

/// So many of the largest records fit in a response.
const LARGEST_PAGE: i32 = 100;
const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "urn:coilpen:check:v1";

/// Its subjects are the pinned files. A name that is no check has none, and a statement needs one, so the build serves.
fn statement(record: &v1::ProvenanceRecord) -> Result<Value, serde_json::Error> {
    let subject = |name: &str, sha256: &str| json!({ "name": name, "digest": { "sha256": sha256 } });
    let files = record.script.iter().chain(&record.libraries);
    let mut subjects: Vec<_> = files.map(|file| subject(&file.path, &file.sha256)).collect();
    if subjects.is_empty() {
        subjects.push(subject(&record.environment, &record.build_digest));
    }
    let mut predicate = serde_json::to_value(record)?;
    // Protobuf's JSON leaves out what is false, and a reader of evidence should not have to know that.
    predicate["success"] = record.success.into();
    Ok(json!({ "_type": STATEMENT_TYPE, "subject": subjects, "predicateType": PREDICATE_TYPE, "predicate": predicate }))
}

impl Missions {
    pub(super) async fn record(&self, caller: &Caller, execution_id: &str) -> Result<v1::ProvenanceRecord, CallError> {
        if execution_id.is_empty() {
            return Err(Field::ExecutionId.invalid("is missing"));
        }
        let absent = || CallError::new(Code::NotFound, "RECORD_NOT_FOUND", "no attempt at a check has that id");
        let id = ExecutionId::parse(execution_id).ok_or_else(absent)?;
        Ok(stored::decode(self.pipeline.store.attempt(caller.tenant(), &id).await?.ok_or_else(absent)?.evidence)?)
    }

    pub(crate) async fn list_records(
        &self,
        caller: &Caller,
        request: v1::ListProvenanceRecordsRequest,
    ) -> Result<v1::ListProvenanceRecordsResponse, CallError> {
        let mission = self.find(caller, &request.mission_id, request.context).await?.row;
        let pager = Pager::new(request.page_size.min(LARGEST_PAGE), &[b"provenance", mission.id.as_str().as_bytes()])?;
        let after = pager.place(&request.page_token, |number| number.parse().ok())?.unwrap_or(0);
        let mut attempts = self.pipeline.store.attempts(&mission, after, pager.limit()).await?;
        let next_page_token = pager.cut(&mut attempts, |last| last.number.to_string());
        let records = attempts.into_iter().map(|attempt| stored::decode(attempt.evidence));
        Ok(v1::ListProvenanceRecordsResponse { records: records.collect::<Result<_, _>>()?, next_page_token })
    }

    /// The JSON of a DSSE envelope.
    pub(crate) async fn receipt(&self, caller: &Caller, execution_id: &str) -> Result<String, CallError> {
        let record = self.record(caller, execution_id).await?;
        if record.end_time.is_none() {
            return Err(CallError::new(Code::FailedPrecondition, "CHECK_RUNNING", "the check has not ended yet"));
        }
        let statement = statement(&record).map_err(|error| StoreError::Unreadable(format!("a record ({error})")))?;
        Ok(Signer::new(&self.pipeline.config).sign_statement(statement.to_string().as_bytes()).await?.to_json())
    }
}
