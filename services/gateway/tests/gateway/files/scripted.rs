//! The scripted executor's workspaces: files in memory, each under all of the address that it was written to.

use coilpen_proto::{
    internal::{workspace_service_server::WorkspaceService, *},
    status::with_reason,
    v1,
};
use prost::Message;
use tonic::{Code, Request, Response, Status, Streaming};

use crate::executor::ScriptedExecutor;

type Reply<T> = Result<Response<T>, Status>;

impl ScriptedExecutor {
    fn file(&self, address: &Option<EntryAddress>) -> Result<(v1::FileInfo, Vec<u8>), Status> {
        let address = address.clone().unwrap();
        let data = self.with(|state| state.files.get(&address.encode_to_vec()).cloned());
        let data = data.ok_or_else(|| with_reason(Code::NotFound, "FILE_NOT_FOUND", "no such file"))?;
        let (size_bytes, etag) = (data.len() as i64, format!("{:?}", data.first()));
        Ok((v1::FileInfo { location: address.location, size_bytes, etag, ..Default::default() }, data))
    }
}

#[tonic::async_trait]
impl WorkspaceService for ScriptedExecutor {
    async fn write_entry(&self, request: Request<Streaming<WriteEntryRequest>>) -> Reply<WriteEntryResponse> {
        let (mut parts, mut address, mut data) = (request.into_inner(), None, Vec::new());
        while let Some(part) = parts.message().await? {
            address = address.or(part.header.and_then(|header| header.address));
            data.extend_from_slice(&part.data);
            if part.finish {
                self.with(|state| state.files.insert(address.as_ref().unwrap().encode_to_vec(), data));
                let written = v1::UploadFileResponse { file: Some(self.file(&address)?.0), ..Default::default() };
                return Ok(Response::new(WriteEntryResponse { written: Some(written) }));
            }
        }
        Err(with_reason(Code::Aborted, "UPLOAD_INCOMPLETE", "no last part"))
    }

    async fn read_entry(&self, request: Request<ReadEntryRequest>) -> Reply<ReadEntryResponse> {
        let ReadEntryRequest { address, start_byte, max_bytes } = request.into_inner();
        let (file, data) = self.file(&address)?;
        let start = start_byte as usize;
        let end = data.len().min(start + max_bytes as usize);
        let continuation = (end < data.len()).then_some(v1::FileContinuation { next_start_byte: end as i64 });
        let range = v1::ReadFileResponse { file: Some(file), data: data[start..end].to_vec().into(), continuation };
        Ok(Response::new(ReadEntryResponse { range: Some(range) }))
    }

    async fn get_entry(&self, request: Request<GetEntryRequest>) -> Reply<GetEntryResponse> {
        Ok(Response::new(GetEntryResponse { file: Some(self.file(&request.get_ref().address)?.0) }))
    }

    async fn list_entries(&self, request: Request<ListEntriesRequest>) -> Reply<ListEntriesResponse> {
        let folder = request.into_inner().address.unwrap();
        let all: Vec<_> = self.with(|state| state.files.keys().cloned().collect());
        let inside = all.iter().map(|key| EntryAddress::decode(&key[..]).unwrap());
        let inside = inside.filter(|file| (&file.tenant_id, &file.context) == (&folder.tenant_id, &folder.context));
        Ok(Response::new(ListEntriesResponse { files: inside.map(|file| self.file(&Some(file)).unwrap().0).collect() }))
    }

    async fn delete_entry(&self, request: Request<DeleteEntryRequest>) -> Reply<DeleteEntryResponse> {
        let address = request.into_inner().address;
        self.file(&address)?;
        self.with(|state| state.files.remove(&address.unwrap().encode_to_vec()));
        Ok(Response::new(DeleteEntryResponse {}))
    }
}
