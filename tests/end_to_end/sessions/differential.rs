//! The same cells on a real ipykernel and on a real server.

use std::{env, process::Command};

use coilpen_proto::v1::execution_event::Event;
use serde_json::{Value, json};

use super::*;
use crate::harness::{Process, shared};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/services/executor/runtime/tests");

/// As `ipykernel_outputs.py` names them.
fn kinds(events: &[ExecutionEvent]) -> Vec<String> {
    let kind = |event: &ExecutionEvent| match event.event.as_ref()? {
        Event::Output(output) => Some(format!("{:?}", output.stream()).to_lowercase()),
        Event::ClearOutput(_) => Some("clear".into()),
        Event::Display(display) => {
            let mut types: Vec<_> = display.parts.iter().map(|part| &*part.mime_type).collect();
            types.sort_unstable();
            Some(format!("{:?} {}", display.kind(), types.join(" ")).to_lowercase())
        }
        _ => None,
    };
    let mut kinds: Vec<_> = events.iter().filter_map(kind).collect();
    kinds.dedup_by(|next, last| next == last && last.starts_with("std"));
    kinds
}

#[tokio::test]
#[ignore = "needs ipykernel: run make test-ipykernel"]
async fn cells_give_the_same_kinds_of_output_in_the_same_order_as_on_ipykernel() {
    let python = env::var("COILPEN_TEST_IPYKERNEL_PYTHON").expect("run make test-ipykernel");
    let cells = format!("{FOLDER}/notebook_cells.json");
    let mut kernel = Process::start(Command::new(python).arg(format!("{FOLDER}/ipykernel_outputs.py")).arg(&cells));

    let (notebook, mut ours) = (shared().await.open().await, Vec::new());
    for each in serde_json::from_slice::<Vec<Value>>(&std::fs::read(cells).unwrap()).unwrap() {
        let execution = notebook.run(each["code"].as_str().unwrap()).await;
        let mut events = notebook.client.watch(&execution.id, None).await;
        let error = events.finish().await.error.map(|error| error.r#type);
        ours.push(json!({"name": each["name"], "outputs": kinds(&events.seen), "error": error}));
    }
    let theirs: Vec<Value> = serde_json::from_str(&kernel.finish().await.stdout).unwrap();
    let differences: Vec<_> = ours.iter().zip(&theirs).filter(|(ours, theirs)| ours != theirs).collect();
    assert!(differences.is_empty() && ours.len() == theirs.len(), "{differences:#?}");
}
