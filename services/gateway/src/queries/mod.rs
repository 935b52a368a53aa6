//! Saved database connections, and the SDK's queries over them.
//!
//! Every back end takes a `Statement`. One that has a server gives a `Table`; a new kind is one more arm in `query`.

mod connections;
mod definition;
mod postgres;
mod sqlite;
mod statement;
mod table;
mod turns;

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Response},
    routing::post,
};
use coilpen_proto::v1::connection::Database;
use coilpen_store::EntryKind;
pub(crate) use connections::Connections;
use http::header::CONTENT_TYPE;
use serde::Serialize;
use serde_json::json;
use tonic::Code;

use self::{
    postgres::Postgres,
    sqlite::Plan,
    statement::{Question, Statement},
};
use crate::{
    auth::{Origin, Principal},
    error::CallError,
    offload::offload,
    pipeline::Pipeline,
    sdk::Json,
};

/// A connection, as `capabilities` lists it.
#[derive(Serialize)]
pub(crate) struct Summary {
    id: String,
    kind: &'static str,
    description: String,
    read_only: bool,
    max_rows: i32,
}

pub(crate) fn routes(pipeline: &Arc<Pipeline>) -> Router {
    let postgres = Postgres::new(&pipeline.config, &pipeline.store);
    Router::new().route("/query", post(query)).with_state((Arc::clone(pipeline), postgres))
}

async fn query(
    State((pipeline, postgres)): State<(Arc<Pipeline>, Postgres)>,
    principal: Principal,
    Json(question): Json<Question>,
) -> Result<Response, CallError> {
    let entry = pipeline.vault.get(&principal.tenant, EntryKind::Connection, &question.connection_id).await?;
    let connection = connections::read(&entry)?;
    let statement = Statement::admit(question, &connection)?;
    match connection.database {
        Some(Database::Postgres(database)) => {
            let password = pipeline.vault.reveal(&principal.tenant, EntryKind::Connection, &entry).await?;
            let table = postgres.query(principal, database, password, statement).await?;
            Ok(offload(table.bytes(), move || Json(table).into_response()).await)
        }
        Some(Database::Sqlite(database)) => {
            let plan = Plan::new(database, statement);
            let Origin::Caller(caller) = &principal.origin else {
                return Ok(Json(json!({ "plan": plan })).into_response());
            };
            let answer = sqlite::run_for(&pipeline, caller, &principal.labels, plan).await?;
            Ok(([(CONTENT_TYPE, "application/json")], answer).into_response())
        }
        None => {
            let message = format!("{} is of a kind that only a later release can query", connection.id);
            Err(CallError::new(Code::FailedPrecondition, "CONNECTION_FAILED", message))
        }
    }
}

/// All of a tenant's connections, in order of id.
pub(crate) async fn describe(pipeline: &Pipeline, principal: &Principal) -> Result<Vec<Summary>, CallError> {
    let (mut summaries, mut page_token) = (Vec::new(), String::new());
    loop {
        let page = pipeline.vault.list(&principal.tenant, EntryKind::Connection, i32::MAX, &page_token).await?;
        for entry in &page.0 {
            let connection = connections::read(entry)?;
            summaries.push(Summary {
                id: connection.id,
                kind: match connection.database {
                    Some(Database::Postgres(_)) => "postgres",
                    Some(Database::Sqlite(_)) => "sqlite",
                    None => "unknown",
                },
                description: connection.description,
                read_only: !connection.allow_writes,
                max_rows: connection.max_rows,
            });
        }
        page_token = page.1;
        if page_token.is_empty() {
            return Ok(summaries);
        }
    }
}
