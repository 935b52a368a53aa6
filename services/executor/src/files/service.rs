//! The `WorkspaceService`.

use std::{sync::Arc, time::Duration};

use coilpen_proto::{
    internal::{workspace_service_server::WorkspaceService, *},
    v1::{FileInfo, FileKind},
};
use tokio::time::timeout;
use tonic::{Request, Response, Status, Streaming};

use super::{
    Missing, Refusal, listing, locate, reading,
    upload::{Bounds, Upload},
};
use crate::{Shared, disk::Room, error::blocking};

/// Longer than a gateway waits for its caller, so this ends only the uploads of a gateway that has vanished.
const SILENCE: Duration = Duration::from_secs(600);
const MAX_PAGE: u32 = 256;

type Reply<T> = Result<Response<T>, Status>;

pub(super) struct Service(pub Arc<Shared>);

impl Service {
    async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let shared = self.0.clone();
        blocking(move || Ok(work(&shared))).await?
    }
}

async fn next_part(parts: &mut Streaming<WriteEntryRequest>) -> Result<WriteEntryRequest, Status> {
    let part = timeout(SILENCE, parts.message()).await.map_err(|_| Refusal::Incomplete)??;
    Ok(part.ok_or(Refusal::Incomplete)?)
}

fn begin(shared: &Shared, header: WriteEntryHeader) -> Result<Upload, Refusal> {
    let quota = Room { bytes: header.disk_bytes, inodes: header.inodes };
    let (mode, bounds) = (header.mode(), Bounds { file_size_bytes: header.file_size_bytes, quota });
    let place = locate(shared, header.address.unwrap_or_default(), Missing::Make)?;
    Upload::begin(&shared.disk, place, mode, bounds, header.expected_bytes)
}

#[tonic::async_trait]
impl WorkspaceService for Service {
    async fn write_entry(&self, request: Request<Streaming<WriteEntryRequest>>) -> Reply<WriteEntryResponse> {
        let mut parts = request.into_inner();
        let mut part = next_part(&mut parts).await?;
        let header = part.header.take().unwrap_or_default();
        let _slot = self.0.files.admit_upload(header.address.as_ref().map_or("", |address| &address.tenant_id))?;
        let mut upload = self.work(|shared| begin(shared, header)).await?;
        loop {
            let WriteEntryRequest { data, finish, .. } = part;
            upload = self.work(move |_| upload.append(&data).map(|()| upload)).await?;
            if finish {
                let written = self.work(|_| upload.finish()).await?;
                return Ok(Response::new(WriteEntryResponse { written: Some(written) }));
            }
            part = next_part(&mut parts).await?;
        }
    }

    async fn read_entry(&self, request: Request<ReadEntryRequest>) -> Reply<ReadEntryResponse> {
        let ReadEntryRequest { address, start_byte, max_bytes } = request.into_inner();
        let range = self.work(move |shared| {
            reading::read(&locate(shared, address.unwrap_or_default(), Missing::Leave)?, start_byte, max_bytes)
        });
        Ok(Response::new(ReadEntryResponse { range: Some(range.await?) }))
    }

    async fn get_entry(&self, request: Request<GetEntryRequest>) -> Reply<GetEntryResponse> {
        let address = request.into_inner().address.unwrap_or_default();
        let file = self.work(|shared| match locate(shared, address, Missing::Leave) {
            Ok(place) => place.status().map(|status| reading::describe(place.location, &status)),
            Err(Refusal::Unmade(top)) => {
                let (display_path, kind) = (top.display(), FileKind::Folder.into());
                Ok(FileInfo { location: Some(top), display_path, kind, ..FileInfo::default() })
            }
            Err(refusal) => Err(refusal),
        });
        Ok(Response::new(GetEntryResponse { file: Some(file.await?) }))
    }

    async fn list_entries(&self, request: Request<ListEntriesRequest>) -> Reply<ListEntriesResponse> {
        let ListEntriesRequest { address, recursive, after_path, limit } = request.into_inner();
        let files = self.work(move |shared| match locate(shared, address.unwrap_or_default(), Missing::Leave) {
            Err(Refusal::Unmade(_)) => Ok(Vec::new()),
            place => listing::list(&place?, recursive, &after_path, limit.min(MAX_PAGE) as usize),
        });
        Ok(Response::new(ListEntriesResponse { files: files.await? }))
    }

    async fn delete_entry(&self, request: Request<DeleteEntryRequest>) -> Reply<DeleteEntryResponse> {
        let DeleteEntryRequest { address, recursive } = request.into_inner();
        self.work(move |shared| {
            let place = locate(shared, address.unwrap_or_default(), Missing::Leave)?;
            listing::delete(&place, recursive, &shared.disk.account(&place.folder, Room::default()))
        })
        .await?;
        Ok(Response::new(DeleteEntryResponse {}))
    }
}
