//! Pages of a tenant's executions.

use coilpen_proto::v1;
use coilpen_store::{Cursor, ExecutionId, Filter, SessionId};
use prost::Message;

use super::Pipeline;
use crate::{
    auth::Caller,
    error::{CallError, Field},
    fields,
    paging::Pager,
    stored,
};

impl Pipeline {
    pub(crate) async fn list(
        &self,
        caller: &Caller,
        request: v1::ListExecutionsRequest,
    ) -> Result<v1::ListExecutionsResponse, CallError> {
        let status =
            v1::Status::try_from(request.status).map_err(|_| Field::Status.invalid("is not a known status"))?;
        let session = match request.session_id.as_str() {
            "" => None,
            id => Some(
                SessionId::parse(id)
                    .ok_or_else(|| Field::Named("session_id", "INVALID_FILTER").invalid("is not a session's id"))?,
            ),
        };
        let (tenant, context) = (caller.tenant(), request.context.unwrap_or_default());
        let pager = Pager::new(
            request.page_size,
            &[
                b"executions",
                tenant.as_str().as_bytes(),
                status.as_str_name().as_bytes(),
                &context.encode_to_vec(),
                request.session_id.as_bytes(),
            ],
        )?;
        let after = pager.place(&request.page_token, parse_cursor)?;
        let filter = Filter { labels: fields::labels(context)?, status: stored::status(status), session };

        let mut records = self.store.list(tenant, &filter, after.as_ref(), pager.limit()).await?;
        let next_page_token = pager.cut(&mut records, |last| format!("{} {}", last.create_time, last.id));
        let executions = records.iter().map(|record| self.release.summary(record)).collect::<Result<_, _>>()?;
        Ok(v1::ListExecutionsResponse { executions, next_page_token })
    }
}

fn parse_cursor(text: &str) -> Option<Cursor> {
    let (time, id) = text.split_once(' ')?;
    Some(Cursor { create_time: time.parse().ok()?, id: ExecutionId::parse(id)? })
}
