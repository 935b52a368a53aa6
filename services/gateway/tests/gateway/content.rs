use std::time::Duration;

use coilpen_proto::{internal::Finished, v1::*};
use prost::Message;
use rand::{Rng, SeedableRng, rngs::StdRng};
use tonic::Code;

use crate::{executor::*, rig::*};

const PATH: &str = "/srv/ws/scratch/a.csv";
const SHOWN: &str = "BOT_SCRATCH_PATH/a.csv";

#[tokio::test]
async fn paths_are_rewritten_everywhere_but_in_the_spill() {
    let rig = Rig::new().await;
    let finished = Finished {
        result_json: format!(r#""x\n{PATH}""#),
        result_variables_json: format!(r#"{{"p": "{PATH}"}}"#),
        skipped_variables: vec![SkippedVariable { name: "f".into(), reason: PATH.into() }],
        error: Some(Error { r#type: "OSError".into(), message: PATH.into(), traceback: PATH.into() }),
        failure: Some(Failure { next_steps: vec![PATH.into()], ..Failure::default() }),
        warnings: vec![Warning { code: "w".into(), message: PATH.into() }],
        ..Finished::default()
    };
    rig.script([started(), stdout(PATH), stderr(PATH), ended(Status::UserError, finished)]);
    let client = rig.ready().await;
    let execution = client.run().await;

    let printed = format!("{execution:?}");
    assert_eq!((printed.matches(SHOWN).count(), printed.matches("/srv").count()), (9, 0));
    assert!(execution.paths_sanitized && execution.notice.contains("sanitize_path"));
    assert_eq!(client.get(&execution.id).await.unwrap(), execution);
    let summary = client.list(Default::default()).await.unwrap().executions.remove(0);
    assert!(summary.paths_sanitized && !format!("{summary:?}").contains("/srv"));
    assert_eq!(client.read_all(&execution.stdout_info.unwrap().content_ref.unwrap()).await, PATH.as_bytes());
}

#[tokio::test]
async fn long_output_is_cut_and_any_range_of_it_reads_back_exactly() {
    let mut rig = Rig::new().await;
    rig.config.batch_window = Duration::ZERO;
    let mut random = StdRng::seed_from_u64(11);
    let (mut exact, mut script) = (Vec::new(), vec![started()]);
    while exact.len() < 4 << 20 {
        let mut piece = vec![0; random.random_range(1..256 << 10)];
        random.fill(&mut piece[..]);
        exact.extend_from_slice(&piece);
        script.extend([stdout(piece), stderr("between")]);
    }
    script.push(ended(Status::Succeeded, Finished { stdout_dropped_bytes: 7, ..Finished::default() }));
    rig.script(script);
    let client = rig.ready().await;
    let execution = client.run().await;

    assert_eq!(execution.stdout.strip_suffix("... [truncated]").unwrap().chars().count(), 200_000);
    assert!(client.get(&execution.id).await.unwrap() == execution);
    assert_eq!(execution.warnings[0].code, "output_dropped");
    let (info, size) = (execution.stdout_info.unwrap(), exact.len() as i64);
    assert_eq!((info.total_bytes, info.dropped_bytes, info.truncated), (size + 7, 7, true));
    assert!(!execution.stderr_info.unwrap().truncated);

    let spill = info.content_ref.unwrap();
    assert!(client.read_all(&spill).await == exact);
    for _ in 0..30 {
        let (start, most) = (random.random_range(0..size), random.random_range(1..600_000));
        let range = client.read(&spill.name, start, most).await.unwrap();
        assert!(range.data == exact[start as usize..size.min(start + most) as usize], "{start} + {most}");
    }
    assert_eq!(client.read(&spill.name, 0, 0).await.unwrap().next_start_byte, Some(1 << 20));
    assert_eq!(client.read(&spill.name, size, 0).await.unwrap().data, "");
    assert_fails(client.read(&spill.name, size + 1, 0).await, Code::OutOfRange, "PAST_END_OF_CONTENT");
    assert_fails(client.read(&spill.name, -1, 0).await, Code::InvalidArgument, "NEGATIVE_NUMBER");
}

#[tokio::test]
async fn json_over_one_mib_as_shown_is_read_by_reference() {
    let rig = Rig::new().await;
    // The result is under the limit until its paths are rewritten.
    let result_json = format!("\"{}\"", "/py ".repeat(100_000));
    let result_variables_json = format!(r#"{{"v": "{}"}}"#, "v".repeat(4 << 20));
    let finished = Finished { result_json, result_variables_json, ..Finished::default() };
    rig.script([started(), ended(Status::Succeeded, finished.clone())]);
    let client = rig.ready().await;
    let execution = client.run().await;

    assert!(
        execution.result_json.is_empty() && execution.result_variables_json.is_empty() && execution.paths_sanitized
    );
    assert_eq!(client.get(&execution.id).await.unwrap(), execution);
    let shown = finished.result_json.replace("/py", "PYTHON_ROOT");
    assert!(client.read_all(&execution.result_ref.unwrap()).await == shown.as_bytes());
    assert!(
        client.read_all(&execution.result_variables_ref.unwrap()).await == finished.result_variables_json.as_bytes()
    );
}

#[tokio::test]
async fn code_reads_back_and_other_names_are_not_found() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    for source in [String::new(), "# é".into(), "#".repeat(100_000)] {
        let execution = client.execute(code(&source)).await.unwrap();
        assert_eq!(client.read_all(&execution.code_ref.unwrap()).await, source.as_bytes());
        for name in ["", "../coilpen.db", "executions/x/code", &format!("executions/{}/result", execution.id)] {
            assert_fails(client.read(name, 0, 0).await, Code::NotFound, "CONTENT_NOT_FOUND");
        }
    }
}

/// Every text is past its room and grows as it is rewritten, and every list is too long.
fn overgrown() -> Finished {
    let text = |bytes: usize| "/py ".repeat(bytes / 4);
    let steps = vec![text(400); 30];
    Finished {
        skipped_variables: vec![SkippedVariable { name: text(100), reason: text(100) }; 300],
        error: Some(Error { r#type: text(1000), message: text(30_000), traceback: text(50_000) }),
        failure: Some(Failure { next_steps: steps, ..Failure::default() }),
        warnings: vec![Warning { code: text(300), message: text(100) }; 100],
        metrics: Some(Metrics {
            skipped_limits: (0..14).map(|n| (n.to_string(), text(300))).collect(),
            ..Metrics::default()
        }),
        stdout_dropped_bytes: i64::MAX,
        ..Finished::default()
    }
}

fn longest_labels(n: usize) -> ExecuteRequest {
    let label = || "x".repeat(256);
    let context = Some(Context { bot_id: label(), thread_id: label(), user_id: label(), scan_id: label() });
    ExecuteRequest { context, ..keyed(&format!("{n:0256}")) }
}

#[tokio::test]
async fn the_largest_execution_fits_in_four_mib() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let json = format!("\"{}\"", "j".repeat((1 << 20) - 2));
    let wide = "😀".repeat(60_000);
    let output = vec![[stdout(wide.clone()), stderr(wide)]; 4].concat();
    let finished = Finished { result_json: json.clone(), result_variables_json: json, ..overgrown() };
    rig.script([vec![started()], output, vec![ended(Status::UserError, finished)]].concat());
    let largest = client.execute(longest_labels(0)).await.unwrap();
    assert_eq!((largest.result_json.len(), largest.result_variables_json.len()), (1 << 20, 1 << 20));
    assert_eq!(largest.warnings.last().unwrap().code, "list_truncated");
    assert!(client.outcome(&largest.id).await == largest);

    let long = "v".repeat(10_000);
    let next_steps = vec!["s".repeat(2000); 10];
    let violation = SafetyGuidance { matched_code: long.clone(), reason: long, next_steps, ..Default::default() };
    rig.policy.0.send_modify(|verdict| *verdict = Ok(vec![violation; 300]));
    let refused = client.run().await;
    assert!(refused.safety_guidance.is_some());

    // No execution has both, and there is room even if one did.
    let both = largest.encoded_len() + refused.encoded_len();
    assert!((3_900_000..(4 << 20) - 1024).contains(&both), "{both}");
}

#[tokio::test]
async fn the_largest_page_fits_in_four_mib() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    rig.script([started(), ended(Status::UserError, overgrown())]);
    client.execute(longest_labels(0)).await.unwrap();
    let one = client.list(Default::default()).await.unwrap().encoded_len();
    assert!((10_000..(4 << 20) / 201).contains(&one), "{one}");
}
