//! A session's home, which is its thread's scratch folder.

use bytes::Bytes;
use coilpen_proto::{time, v1};
use coilpen_store::{SessionId, Store, TenantId};
use serde::Serialize;
use tonic::Code;

use crate::{
    auth::{Caller, Principal},
    error::CallError,
    files::Workspaces,
    offload::offload,
    pipeline::Pipeline,
    sessions::Session,
};

pub(super) struct Home<'a> {
    pub(super) store: &'a Store,
    pub(super) tenant: &'a TenantId,
    pub(super) session: &'a SessionId,
    workspaces: Workspaces,
    principal: Principal,
}

/// A time in UTC, to the second, as RFC 3339 has it.
pub(super) fn timestamp(micros: i64) -> time::Timestamp {
    time::Timestamp { nanos: 0, ..time::from_micros(micros) }
}

pub(super) fn unwritable(error: serde_json::Error) -> CallError {
    CallError::new(Code::Internal, "RECORD_UNREADABLE", error)
}

impl<'a> Home<'a> {
    pub(super) fn of(pipeline: &'a Pipeline, caller: &Caller, session: &'a Session) -> Self {
        Self {
            store: &pipeline.store,
            tenant: &session.row.tenant,
            session: &session.row.id,
            workspaces: Workspaces::new(pipeline),
            principal: Principal::of(caller, session.row.labels.clone()),
        }
    }

    pub(super) async fn write(
        &self,
        path: &str,
        data: Bytes,
        mode: v1::WriteMode,
    ) -> Result<v1::UploadFileResponse, CallError> {
        let location = v1::WorkspacePath { path: path.to_owned(), ..Default::default() };
        self.workspaces.write(&self.principal, &location, data, mode).await
    }

    /// Replaces one of Coilpen's own files with a JSON array, made of one entry for each item.
    pub(super) async fn write_list<T: Send + 'static, E: Serialize + 'static>(
        &self,
        path: &str,
        items: Vec<T>,
        entry: fn(T) -> Result<E, CallError>,
    ) -> Result<(), CallError> {
        const USUAL_ENTRY_BYTES: usize = 1 << 10;
        let json = offload(items.len() * USUAL_ENTRY_BYTES, move || {
            let entries = items.into_iter().map(entry).collect::<Result<Vec<_>, _>>()?;
            serde_json::to_string_pretty(&entries).map_err(unwritable)
        });
        self.write(path, (json.await? + "\n").into(), v1::WriteMode::Replace).await.map(drop)
    }
}
