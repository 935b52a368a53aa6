//! Each limit, met from inside.

use std::time::Duration;

use coilpen_proto::v1::{Cause, ExecuteRequest, Execution, Outcome, Status};

use crate::harness::{assert_failed, request, result_of, shared};

fn within(seconds: f64, code: &str) -> ExecuteRequest {
    ExecuteRequest { timeout: Some(Duration::from_secs_f64(seconds).into()), ..request(code) }
}

fn warnings(execution: &Execution) -> Vec<&str> {
    execution.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

#[tokio::test]
async fn metrics_report_the_use_and_the_limits() {
    let code = "
import time
held = b'x' * (200 << 20)
start = time.process_time()
while time.process_time() < start + 0.2: pass
result = 1
";
    let execution = shared().await.run(code).await;
    assert_eq!(warnings(&execution), [""; 0]);
    let metrics = execution.metrics.unwrap();
    assert!(metrics.cpu_ms >= 150.0 && metrics.wall_ms >= 200.0 && metrics.peak_rss_bytes >= 200 << 20, "{metrics:?}");
    for (name, limit) in [("memory_bytes", 1 << 30), ("file_size_bytes", 50 << 20), ("open_files", 128), ("tasks", 64)]
    {
        assert_eq!(metrics.applied_limits.get(name), Some(&limit), "{name}");
    }
    assert!(metrics.skipped_limits.is_empty(), "{metrics:?}");
}

#[tokio::test]
async fn the_timeout_is_ten_seconds_unless_given_and_is_clamped() {
    let client = shared().await;
    let unset = ExecuteRequest { timeout: None, ..request("") };
    for (request, millis) in [(unset, 10_000), (within(0.01, ""), 1000), (within(9999.0, ""), 600_000)] {
        assert_eq!(client.execute(request).await.metrics.unwrap().applied_limits["timeout_ms"], millis);
    }
}

#[tokio::test]
async fn a_timeout_keeps_what_was_printed_even_if_the_code_ignores_signals() {
    let code = "
import signal, threading
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
    signal.signal(number, signal.SIG_IGN)
print('loaded 3 files')
print('half a line', end='')
threading.Event().wait()
";
    let execution = shared().await.execute(within(3.0, code)).await;
    let (error, failure) = assert_failed(&execution, Status::ResourceLimit, Cause::Timeout);
    assert_eq!((error.r#type.as_str(), failure.outcome()), ("TimeoutError", Outcome::Interrupted));
    assert_eq!(execution.stdout, "loaded 3 files\nhalf a line");
}

#[tokio::test]
async fn a_run_that_nearly_times_out_is_warned() {
    let execution = shared().await.execute(within(15.0, "import time\ntime.sleep(12.3)\nresult = 1")).await;
    assert_eq!((result_of(&execution), warnings(&execution)), (1.into(), vec!["near_timeout"]));
}

#[tokio::test]
async fn the_kernel_holds_a_limit_on_cpu_time_that_the_code_cannot_raise() {
    let code = "
import resource
try:
    resource.setrlimit(resource.RLIMIT_CPU, (resource.RLIM_INFINITY,) * 2)
except (ValueError, OSError):
    result = resource.getrlimit(resource.RLIMIT_CPU)[0]
";
    let execution = shared().await.run(code).await;
    let (inside, reported) =
        (result_of(&execution).as_i64().unwrap(), execution.metrics.unwrap().applied_limits["cpu_seconds"]);
    // The limit is rounded up past what the sandbox had used before it got the code.
    assert!((reported..=reported + 2).contains(&inside), "{inside} against {reported}");
}

#[tokio::test]
async fn memory_runs_out_at_the_limit_and_the_output_is_kept() {
    let code = "hoard = []\nfor step in range(1, 9):\n    hoard.append(b'm' * (300 << 20))\n    print(step)";
    let execution = shared().await.run(code).await;
    assert_failed(&execution, Status::ResourceLimit, Cause::MemoryLimit);
    assert_eq!(execution.stdout, "1\n2\n3\n");
}

#[tokio::test]
async fn a_run_that_nearly_fills_its_memory_is_warned() {
    let execution = shared().await.run("result = len(b'm' * (940 << 20)) >> 20").await;
    assert_eq!((result_of(&execution), warnings(&execution)), (940.into(), vec!["near_memory_limit"]));
}

#[tokio::test]
async fn a_file_may_hold_50_mib_and_no_more() {
    let code = "file = open('big', 'wb', buffering=0)\nprint(file.write(bytes(50 << 20)))\nfile.write(b'!')";
    let execution = shared().await.run(code).await;
    assert_failed(&execution, Status::ResourceLimit, Cause::FileSizeLimit);
    assert_eq!(execution.stdout, "52428800\n");
}

#[tokio::test]
async fn open_files_run_out_at_128() {
    let code = "
files = []
try:
    for n in range(200):
        files.append(open(f'f{n}', 'w'))
finally:
    print(len(files))
";
    let execution = shared().await.run(code).await;
    assert_failed(&execution, Status::ResourceLimit, Cause::OpenFilesLimit);
    assert!((110..128).contains(&execution.stdout.trim().parse::<u32>().unwrap()), "{}", execution.stdout);
}

#[tokio::test]
async fn threads_run_out_at_64() {
    let code = "
import threading
try:
    for _ in range(100):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
finally:
    print(threading.active_count())
";
    let execution = shared().await.run(code).await;
    assert_failed(&execution, Status::ResourceLimit, Cause::TaskLimit);
    assert!((60..=64).contains(&execution.stdout.trim().parse::<u32>().unwrap()), "{}", execution.stdout);
}
