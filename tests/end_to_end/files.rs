//! The file API, the files that come with a run and those that it changes, and `coilpen files`.

mod calls;
mod commands;
mod runs;
mod writes;

use coilpen_proto::{
    status::reason_of,
    v1::{file_service_client::FileServiceClient, *},
};
use tokio_stream::StreamExt;

use crate::harness::{Client, request, shared, unique};

type Answer<T> = Result<T, tonic::Status>;

/// One workspace, as a client reaches it. A path such as "default:a.csv" is in a repository.
#[derive(Clone)]
pub struct Workspace {
    pub client: Client,
    context: Option<Context>,
}

fn at(path: &str) -> Option<WorkspacePath> {
    let (repo_id, path) = path.split_once(':').unwrap_or(("", path));
    Some(WorkspacePath { repo_id: repo_id.into(), path: path.into(), in_git_root: false })
}

#[track_caller]
pub fn reason<T>(answer: Answer<T>) -> String {
    let status = answer.err().expect("the call should have failed");
    reason_of(&status).unwrap_or_else(|| panic!("{status:?}"))
}

/// Bytes in which a range from the wrong place would show.
fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

impl Workspace {
    pub fn new(client: &Client, bot_id: &str, thread_id: &str) -> Self {
        let context = Context { bot_id: bot_id.into(), thread_id: thread_id.into(), ..Default::default() };
        Self { client: client.clone(), context: Some(context) }
    }

    async fn fresh() -> Self {
        Self::new(&shared().await, &unique(), "thread")
    }

    fn in_thread(&self, thread_id: &str) -> Self {
        Self::new(&self.client, &self.context.as_ref().unwrap().bot_id, thread_id)
    }

    fn request(&self, code: &str) -> ExecuteRequest {
        ExecuteRequest { context: self.context.clone(), ..request(code) }
    }

    async fn run(&self, code: &str) -> Execution {
        self.client.execute(self.request(code)).await
    }

    fn header(&self, path: &str) -> UploadFileRequest {
        UploadFileRequest { context: self.context.clone(), location: at(path), ..Default::default() }
    }

    async fn send(&self, header: UploadFileRequest, data: &[u8]) -> Answer<UploadFileResponse> {
        let part = |data: &[u8], finish| UploadFileRequest { data: data.to_vec().into(), finish, ..Default::default() };
        let parts = data.chunks(700_000).map(|chunk| part(chunk, false));
        let parts: Vec<_> = [header].into_iter().chain(parts).chain([part(&[], true)]).collect();
        Ok(FileServiceClient::new(self.client.service()).upload_file(tokio_stream::iter(parts)).await?.into_inner())
    }

    pub async fn put(&self, path: &str, data: impl AsRef<[u8]>) -> Answer<WriteOutcome> {
        Ok(self.send(self.header(path), data.as_ref()).await?.outcome())
    }

    pub async fn put_unless_there(&self, path: &str, data: &str) -> WriteOutcome {
        let header = UploadFileRequest { mode: WriteMode::KeepExisting.into(), ..self.header(path) };
        self.send(header, data.as_bytes()).await.unwrap().outcome()
    }

    pub async fn get(&self, path: &str) -> Answer<Vec<u8>> {
        self.download(path, 0, 0).await
    }

    async fn download(&self, path: &str, start_byte: i64, max_bytes: i64) -> Answer<Vec<u8>> {
        let request = DownloadFileRequest { context: self.context.clone(), location: at(path), start_byte, max_bytes };
        let parts = FileServiceClient::new(self.client.service()).download_file(request).await?.into_inner();
        Ok(parts.map(|part| Ok(part?.data)).collect::<Answer<Vec<_>>>().await?.concat())
    }

    async fn read(&self, path: &str, start_byte: i64, max_bytes: i64) -> Answer<ReadFileResponse> {
        let request = ReadFileRequest { context: self.context.clone(), location: at(path), start_byte, max_bytes };
        Ok(FileServiceClient::new(self.client.service()).read_file(request).await?.into_inner())
    }

    pub async fn stat(&self, path: &str) -> Answer<FileInfo> {
        let request = GetFileRequest { context: self.context.clone(), location: at(path) };
        Ok(FileServiceClient::new(self.client.service()).get_file(request).await?.into_inner().file.unwrap())
    }

    /// The paths in a folder, read in pages of this size.
    pub async fn list(&self, path: &str, recursive: bool, page_size: i32) -> Answer<Vec<String>> {
        let (context, location, page_token) = (self.context.clone(), at(path), String::new());
        let (mut request, mut paths) =
            (ListFilesRequest { context, location, recursive, page_size, page_token }, vec![]);
        loop {
            let page = FileServiceClient::new(self.client.service()).list_files(request.clone()).await?.into_inner();
            paths.extend(page.files.into_iter().map(|file| file.location.unwrap().path));
            if page.next_page_token.is_empty() {
                return Ok(paths);
            }
            request.page_token = page.next_page_token;
        }
    }

    pub async fn delete(&self, path: &str, recursive: bool) -> Answer<()> {
        let request = DeleteFileRequest { context: self.context.clone(), location: at(path), recursive };
        FileServiceClient::new(self.client.service()).delete_file(request).await.map(drop)
    }
}
