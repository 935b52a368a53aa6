//! Pages of a tenant's executions.

use coilpen_proto::v1;
use coilpen_store::{Cursor, ExecutionId, Filter, Record};
use prost::Message;
use sha2::{Digest, Sha256};

use super::{Pipeline, admit, read::not_negative};
use crate::{
    auth::Caller,
    error::{CallError, Field},
    stored,
};

const USUAL_PAGE: u32 = 50;
const LARGEST_PAGE: u32 = 200;

impl Pipeline {
    pub(crate) async fn list(
        &self,
        caller: &Caller,
        request: v1::ListExecutionsRequest,
    ) -> Result<v1::ListExecutionsResponse, CallError> {
        let size = match not_negative("page_size", request.page_size.into())? {
            0 => USUAL_PAGE,
            asked => asked.min(LARGEST_PAGE.into()) as u32,
        };
        let status =
            v1::Status::try_from(request.status).map_err(|_| Field::Status.invalid("is not a known status"))?;
        let context = request.context.unwrap_or_default();
        let filters = filters_digest(&context, status);
        let after = match request.page_token.as_str() {
            "" => None,
            token => Some(parse_token(token, &filters)?),
        };
        let filter = Filter { labels: admit::labels(context)?, status: stored::status(status) };

        // One more than asked for shows whether there is another page.
        let records = self.store.list(&caller.tenant, &filter, after.as_ref(), size + 1).await?;
        let (page, beyond) = records.split_at(records.len().min(size as usize));
        let last = page.last().filter(|_| !beyond.is_empty());
        Ok(v1::ListExecutionsResponse {
            executions: page.iter().map(|record| self.release.summary(record)).collect::<Result<_, _>>()?,
            next_page_token: last.map(|last| token_after(last, &filters)).unwrap_or_default(),
        })
    }
}

fn filters_digest(context: &v1::Context, status: v1::Status) -> String {
    hex::encode(&Sha256::new().chain_update(status.as_str_name()).chain_update(context.encode_to_vec()).finalize()[..4])
}

/// A token grants nothing, so it needs no signature. It is in hex to keep clients from leaning on its form.
fn token_after(last: &Record, filters: &str) -> String {
    hex::encode(format!("{filters} {} {}", last.create_time, last.id))
}

fn parse_token(token: &str, filters: &str) -> Result<Cursor, CallError> {
    let parse = || {
        let text = String::from_utf8(hex::decode(token).ok()?).ok()?;
        let (time, id) = text.strip_prefix(filters)?.strip_prefix(' ')?.split_once(' ')?;
        Some(Cursor { create_time: time.parse().ok()?, id: ExecutionId::parse(id)? })
    };
    parse().ok_or_else(|| Field::PageToken.invalid("must come from a listing with the same filters"))
}
