//! What the gateway checks of a file call before the executor hears of it, and in whose name it passes one on.

mod scripted;

use coilpen_proto::{
    Link,
    v1::{file_service_client::FileServiceClient, *},
};
use futures_util::{TryStreamExt, stream};
use tonic::Code;

use crate::rig::*;

fn thread() -> Option<Context> {
    Some(Context { thread_id: "thread".into(), ..Default::default() })
}

fn at(path: &str) -> Option<WorkspacePath> {
    Some(WorkspacePath { path: path.into(), ..Default::default() })
}

fn part(path: &str, data: impl Into<Vec<u8>>) -> UploadFileRequest {
    UploadFileRequest { context: thread(), location: at(path), data: data.into().into(), ..Default::default() }
}

impl Client {
    fn files(&self) -> FileServiceClient<Link> {
        FileServiceClient::new(self.link.clone())
    }

    async fn upload(&self, parts: Vec<UploadFileRequest>) -> Answer<()> {
        soon(self.files().upload_file(self.signed(stream::iter(parts)))).await.map(drop)
    }

    async fn put_file(&self, path: &str, data: impl Into<Vec<u8>>) {
        self.upload(vec![UploadFileRequest { finish: true, ..part(path, data) }]).await.unwrap();
    }

    async fn read_file(&self, path: &str) -> Answer<Vec<u8>> {
        let request = ReadFileRequest { context: thread(), location: at(path), ..Default::default() };
        Ok(self.files().read_file(self.signed(request)).await?.into_inner().data.into())
    }

    async fn download(&self, path: &str) -> Answer<tonic::Streaming<DownloadFileResponse>> {
        let request = DownloadFileRequest { context: thread(), location: at(path), ..Default::default() };
        Ok(self.files().download_file(self.signed(request)).await?.into_inner())
    }
}

/// Shows that `other` cannot find or change, through this method, what `owner` has.
pub async fn isolated(method: &str, owner: &Client, other: &Client) {
    owner.put_file(method, "private").await;
    let (context, location, mut files) = (thread(), at(method), other.files());
    let answer = match method {
        "UploadFile" => {
            other.put_file(method, "another").await;
            Ok(())
        }
        "ListFiles" => {
            let request = ListFilesRequest { context, ..Default::default() };
            let listed = files.list_files(other.signed(request)).await.unwrap().into_inner().files;
            assert!(listed.iter().all(|file| file.location != location));
            Ok(())
        }
        "DownloadFile" => other.download(method).await.map(drop),
        "ReadFile" => other.read_file(method).await.map(drop),
        "GetFile" => files.get_file(other.signed(GetFileRequest { context, location })).await.map(drop),
        "DeleteFile" => {
            files.delete_file(other.signed(DeleteFileRequest { context, location, recursive: true })).await.map(drop)
        }
        _ => panic!("add an arm for {method}"),
    };
    if !["UploadFile", "ListFiles"].contains(&method) {
        assert_fails(answer, Code::NotFound, "FILE_NOT_FOUND");
    }
    assert_eq!(owner.read_file(method).await.unwrap(), b"private");
}

#[tokio::test]
async fn an_upload_is_written_only_if_it_is_known_to_be_whole() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let sized = |size| UploadFileRequest { size_bytes: Some(size), ..part("a", "abc") };
    let last = UploadFileRequest { finish: true, ..part("a", "abc") };
    for (parts, code, reason) in [
        (vec![part("a", "abc")], Code::Aborted, "UPLOAD_INCOMPLETE"),
        (vec![sized(7), last.clone()], Code::Aborted, "UPLOAD_INCOMPLETE"),
        (vec![sized(5), last.clone()], Code::InvalidArgument, "INVALID_UPLOAD"),
        (vec![last.clone(), last.clone()], Code::InvalidArgument, "INVALID_UPLOAD"),
        (vec![sized(-1)], Code::InvalidArgument, "NEGATIVE_NUMBER"),
        (vec![UploadFileRequest { mode: 9, ..last.clone() }], Code::InvalidArgument, "INVALID_MODE"),
        (vec![part("a", "abc"), part("a", vec![0; 5 << 20])], Code::OutOfRange, "REQUEST_TOO_LARGE"),
        (vec![], Code::InvalidArgument, "INVALID_PATH"),
    ] {
        assert_fails(client.upload(parts).await, code, reason);
        assert_fails(client.read_file("a").await, Code::NotFound, "FILE_NOT_FOUND");
    }
    client.upload(vec![sized(6), part("", "def")]).await.unwrap();
    assert_eq!(client.read_file("a").await.unwrap(), b"abcdef");
}

#[tokio::test]
async fn a_download_never_joins_parts_of_two_versions() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    client.put_file("a", vec![1; 3 << 20]).await;
    let parts = client.download("a").await.unwrap();
    client.put_file("a", vec![2; 3 << 20]).await;
    assert_fails(parts.try_collect::<Vec<_>>().await, Code::Aborted, "FILE_CHANGED");
}

#[tokio::test]
async fn a_path_that_could_leave_its_folder_or_names_no_file_is_refused_in_a_call_and_in_a_run() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let paths =
        ["", ".", "a/", "/a", "../a", "a/../../b", "a\0", "child_runner.py", &"a/".repeat(129), &"a".repeat(4097)];
    let in_repo = |id: &str, in_git_root| Some(WorkspacePath { repo_id: id.into(), path: "a".into(), in_git_root });
    let others = [in_repo("..", false), in_repo("a/b", false), in_repo("-a", false), in_repo("a", true)];
    for location in paths.map(at).into_iter().chain(others) {
        let upload = UploadFileRequest { location: location.clone(), finish: true, ..part("", "") };
        assert_fails(client.upload(vec![upload]).await, Code::InvalidArgument, "INVALID_PATH");
        let run = ExecuteRequest { files: vec![InputFile { location, ..Default::default() }], ..code("pass") };
        assert_fails(client.execute(run).await, Code::InvalidArgument, "INVALID_FILES");
    }
    let threadless = UploadFileRequest { context: None, finish: true, ..part("a", "") };
    assert_fails(client.upload(vec![threadless]).await, Code::InvalidArgument, "INVALID_CONTEXT");
    assert_eq!((rig.starts(), rig.executor.with(|state| state.files.len())), (0, 0));
}

#[tokio::test]
async fn the_files_of_a_run_must_fit_its_limits_and_each_other() {
    let rig = Rig::new().await;
    let policy = TenantPolicy { file_size_bytes: Some(1024), ..Default::default() };
    let client = rig.ready().await.new_tenant("small", policy).await;
    let run = async |paths: &[&str], size| {
        let files = paths.iter().map(|path| InputFile { location: at(path), data: vec![0; size].into() }).collect();
        client.execute(ExecuteRequest { files, ..code("pass") }).await
    };
    assert_fails(run(&["a"], 1025).await, Code::OutOfRange, "FILE_TOO_LARGE");
    for clashing in [&["a", "./a"][..], &["a/b", "a.csv", "a"]] {
        assert_fails(run(clashing, 1).await, Code::InvalidArgument, "INVALID_FILES");
    }
    run(&["a/b", "a/bc", "a.csv"], 1024).await.unwrap();
    assert_eq!(rig.executor.with(|state| state.starts[0].files.len()), 3);
}
