//! Standard output and standard error.

use serde_json::json;

use crate::harness::{result_of, shared};

#[tokio::test]
async fn the_streams_stay_apart_and_stderr_is_no_failure() {
    let code =
        "import logging, sys\nprint('out')\nprint('err', file=sys.stderr)\nlogging.error('retrying')\nresult = 0";
    let execution = shared().await.run(code).await;
    assert_eq!(result_of(&execution), 0);
    assert_eq!((execution.stdout.as_str(), execution.stderr.as_str()), ("out\n", "err\nERROR:root:retrying\n"));
}

#[tokio::test]
async fn an_unfinished_line_is_not_lost() {
    assert_eq!(shared().await.run("print('no newline', end='')").await.stdout, "no newline");
}

#[tokio::test]
async fn invalid_utf8_is_replaced_in_the_text_and_exact_in_the_spill() {
    let client = shared().await;
    let execution = client.run(r"import sys; sys.stdout.buffer.write(b'a\xff\x00b'); result = 1").await;
    assert_eq!((result_of(&execution), execution.stdout.as_str()), (json!(1), "a\u{fffd}\0b"));
    assert_eq!(client.read(&execution.stdout_info.unwrap().content_ref.unwrap()).await, b"a\xff\0b");
}

#[tokio::test]
async fn each_stream_is_cut_after_200_000_characters_and_spilled_whole() {
    let client = shared().await;
    let execution = client.run("import sys\nsys.stdout.write('é' * 200_001)\nsys.stderr.write('e' * 900_000)").await;
    let streams = [
        (execution.stdout, execution.stdout_info, "é", 200_001),
        (execution.stderr, execution.stderr_info, "e", 900_000),
    ];
    for (text, info, character, count) in streams {
        let (info, written) = (info.unwrap(), character.repeat(count));
        assert_eq!(text.strip_prefix(&character.repeat(200_000)).map(str::trim_start), Some("... [truncated]"));
        assert_eq!((info.truncated, info.total_bytes, info.dropped_bytes), (true, written.len() as i64, 0));
        assert!(client.read(&info.content_ref.unwrap()).await == written.as_bytes());
    }
}

#[tokio::test]
async fn exactly_200_000_characters_are_not_cut() {
    let execution = shared().await.run("print('é' * 199_999)").await;
    assert_eq!((execution.stdout.chars().count(), execution.stdout_info.unwrap().truncated), (200_000, false));
}

#[tokio::test]
async fn output_past_the_spill_limit_is_counted_and_dropped() {
    let execution = shared().await.run("for _ in range(80):\n    print('x' * (2**20 - 1))\nresult = 'end'").await;
    assert_eq!(execution.result_json, r#""end""#, "{:?}", execution.error);
    let info = execution.stdout_info.unwrap();
    assert!(info.dropped_bytes > 0);
    assert_eq!((info.total_bytes, info.content_ref.unwrap().size_bytes + info.dropped_bytes), (80 << 20, 80 << 20));
    assert!(execution.warnings.iter().any(|warning| warning.code == "output_dropped"));
}
