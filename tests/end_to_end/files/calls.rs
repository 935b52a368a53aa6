//! Each call of `FileService`.

use sha2::{Digest, Sha256};

use super::*;
use crate::harness::result_of;

#[tokio::test]
async fn a_file_larger_than_any_message_comes_back_whole_and_in_ranges() {
    let (workspace, data) = (Workspace::fresh().await, pattern((5 << 20) + 17));
    let uploaded = workspace.send(workspace.header("in/données 表.bin"), &data).await.unwrap();
    assert_eq!(uploaded.sha256, hex::encode(Sha256::digest(&data)));
    let (file, path) = (uploaded.file.unwrap(), "in/données 表.bin");
    assert_eq!(
        (file.display_path.as_str(), file.size_bytes),
        ("BOT_SCRATCH_PATH/in/données 表.bin", data.len() as i64)
    );
    assert_eq!(workspace.stat(path).await.unwrap(), file);
    assert!(workspace.get(path).await.unwrap() == data);
    assert!(workspace.download(path, 1000, 2 << 20).await.unwrap() == data[1000..][..2 << 20]);

    let (mut paged, mut next) = (Vec::new(), Some(0));
    while let Some(start) = next {
        let range = workspace.read(path, start, i64::MAX).await.unwrap();
        paged.extend_from_slice(&range.data);
        next = range.continuation.map(|continuation| continuation.next_start_byte);
    }
    assert!(paged == data);
    let at_end = workspace.read(path, file.size_bytes, 0).await.unwrap();
    assert_eq!((at_end.data.len(), at_end.continuation), (0, None));
    assert_eq!(reason(workspace.read(path, file.size_bytes + 1, 0).await), "PAST_END_OF_FILE");

    workspace.put("empty", "").await.unwrap();
    assert_eq!(workspace.get("empty").await.unwrap(), b"");
}

#[tokio::test]
async fn code_can_change_and_remove_what_was_uploaded() {
    let workspace = Workspace::fresh().await;
    workspace.put("a/b/rows.csv", "x\r\n").await.unwrap();
    workspace.put("a/b/old.csv", "").await.unwrap();
    let code = "import os\nopen('a/b/rows.csv', 'ab').write(b'1\\r\\n')\nos.remove('a/b/old.csv')\nresult = 1";
    result_of(&workspace.run(code).await);
    assert_eq!(workspace.get("a/b/rows.csv").await.unwrap(), b"x\r\n1\r\n");
    assert_eq!(reason(workspace.get("a/b/old.csv").await), "FILE_NOT_FOUND");
}

#[tokio::test]
async fn repositories_are_the_bots_and_uploads_are_the_threads() {
    let one = Workspace::fresh().await;
    assert!(one.list("default:", true, 0).await.unwrap().is_empty() && one.list("", true, 0).await.unwrap().is_empty());
    one.put("upload", "private").await.unwrap();
    one.in_thread("").put("default:report", "shared").await.unwrap();

    let two = one.in_thread("two");
    let code = "import genesis, os\nresult = [open(f'{genesis.BOT_REPOS_PATH}/default/report').read(), os.path.exists('upload')]";
    assert_eq!(result_of(&two.run(code).await), serde_json::json!(["shared", false]));
    assert_eq!(reason(two.get("upload").await), "FILE_NOT_FOUND");
    assert_eq!(reason(Workspace::fresh().await.get("default:report").await), "FILE_NOT_FOUND");

    assert_eq!(reason(one.put("other:a", "").await), "REPOSITORY_NOT_FOUND");
    assert_eq!(reason(one.get("apps:a").await), "REPOSITORY_NOT_FOUND");
    one.put("apps:a", "").await.unwrap();
    assert_eq!(one.list("apps:", true, 0).await.unwrap(), [".git", "a"]);
}

#[tokio::test]
async fn a_listing_is_the_same_in_pages_of_any_size() {
    let workspace = Workspace::fresh().await;
    for path in ["z", "a.txt", "a/y/2", "a/y/1", "a/x", "b/c/d/e", "B"] {
        workspace.put(path, "").await.unwrap();
    }
    let all = ["B", "a", "a/x", "a/y", "a/y/1", "a/y/2", "a.txt", "b", "b/c", "b/c/d", "b/c/d/e", "z"];
    for size in [1, 2, 5, 0] {
        assert_eq!(workspace.list("", true, size).await.unwrap(), all);
        assert_eq!(workspace.list("./a/", true, size).await.unwrap(), all[2..6]);
        assert_eq!(workspace.list("", false, size).await.unwrap(), ["B", "a", "a.txt", "b", "z"]);
    }
}

#[tokio::test]
async fn a_call_on_the_wrong_kind_of_entry_says_so_and_loses_nothing() {
    let workspace = Workspace::fresh().await;
    workspace.put("folder/file", "kept").await.unwrap();
    assert_eq!(reason(workspace.put("folder", "").await), "NOT_A_FILE");
    assert_eq!(reason(workspace.get("folder").await), "NOT_A_FILE");
    assert_eq!(reason(workspace.put("folder/file/below", "").await), "NOT_A_FOLDER");
    assert_eq!(reason(workspace.list("folder/file", false, 0).await), "NOT_A_FOLDER");
    assert_eq!(reason(workspace.put(&"n".repeat(256), "").await), "INVALID_PATH");
    assert_eq!(reason(workspace.delete("folder", false).await), "FOLDER_NOT_EMPTY");
    assert_eq!(reason(workspace.delete("", true).await), "INVALID_PATH");
    assert_eq!(workspace.get("folder/file").await.unwrap(), b"kept");

    workspace.delete("folder", true).await.unwrap();
    assert_eq!(reason(workspace.delete("folder", true).await), "FILE_NOT_FOUND");
}
