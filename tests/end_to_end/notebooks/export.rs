//! A session as a notebook.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{ENDLESS, Rig, joined};
use crate::harness::{
    Process,
    chat_endpoint::{ChatEndpoint, Reply},
    until,
};

async fn exported(rig: &Rig, session: &str) -> Vec<Value> {
    let written = rig.run(&["session", "export", session, "--output", "export.ipynb"]).await;
    assert_eq!(written.code, Some(0), "{written:?}");
    rig.valid_cells("export.ipynb").await
}

#[tokio::test]
async fn an_export_has_every_cell_whole_in_order_and_marked() {
    let rig = Rig::start(&[]).await;
    let session = rig.session().await;
    assert!(exported(&rig, &session).await.is_empty());

    let codes = [
        "import sys\nbar = display('0%', display_id=True)\nprint('é' * 300_000)\nprint('late', file=sys.stderr)\n7",
        "from IPython.display import clear_output\nprint('gone')\nclear_output(wait=True)\n\
         display({'image/png': bytes(range(256)) * 20_000, 'application/json': {'n': [1]}}, raw=True)",
        "bar.update('100%')",
        "1 / 0",
    ];
    for code in codes {
        rig.run(&["session", "run", &session, "--rollback", "-c", code]).await;
    }
    let endless = Process::start(&mut rig.command(&["session", "run", &session, "-c", ENDLESS]));
    until("the last cell has begun", || endless.stdout() == "begun\n").await;

    let cells = exported(&rig, &session).await;
    assert_eq!(cells.iter().map(|cell| joined(&cell["source"])).collect::<Vec<_>>(), [&codes[..], &[ENDLESS]].concat());
    let [bar, long, late, result] = &cells[0]["outputs"].as_array().unwrap()[..] else { panic!("not four outputs") };
    assert_eq!(bar["data"]["text/plain"], json!(["'100%'"]));
    assert!(joined(&long["text"]) == "é".repeat(300_000) + "\n");
    assert_eq!(late, &json!({"output_type": "stream", "name": "stderr", "text": ["late\n"]}));
    assert_eq!((&result["output_type"], &result["execution_count"]), (&json!("execute_result"), &json!(1)));

    let [rich] = &cells[1]["outputs"].as_array().unwrap()[..] else { panic!("the text was not cleared") };
    let image = BASE64_STANDARD.decode(rich["data"]["image/png"].as_str().unwrap()).unwrap();
    assert!(image == (0..=255).collect::<Vec<u8>>().repeat(20_000));
    assert_eq!(rich["data"]["application/json"], json!({"n": [1]}));
    assert_eq!((&cells[2]["outputs"], &cells[2]["execution_count"]), (&json!([]), &json!(3)));
    assert_eq!(cells[3]["outputs"][0]["ename"], "ZeroDivisionError");
    for (cell, mark) in [(3, "rolled_back"), (4, "unfinished")] {
        assert_eq!(cells[cell]["metadata"]["coilpen"][mark], true, "{}", cells[cell]);
    }
    assert_eq!(cells[4]["outputs"][0]["text"], json!(["begun\n"]));
}

#[tokio::test]
async fn an_export_has_nothing_that_the_judge_holds_or_has_withheld() {
    let endpoint = ChatEndpoint::start().await;
    let rig = Rig::start(&["--judge-url", &endpoint.url, "--judge-model", "small", "--judge-output"]).await;
    let session = rig.session().await;
    rig.run(&["session", "run", &session, "-c", "bar = display(0, display_id=True)"]).await.assert(0, "0\n");

    let leaky = "word = 'trea' + 'sure'\nprint(word)\ndisplay(word)\nbar.update(word)\n\
                 import time; time.sleep(0.5)\nraise ValueError(word)";
    endpoint.on_output.send_replace(Reply::Stalls);
    let asked = endpoint.questions().len();
    let mut held = Process::start(&mut rig.command(&["session", "run", &session, "-c", leaky]));
    until("the judge is asked about the output", || endpoint.questions().len() > asked).await;
    rig.run(&["session", "export", &session, "--output", "held.ipynb"]).await;
    endpoint.on_output.send_replace(Reply::Says(json!({"allowed": false, "reason_code": "OTHER"}).to_string()));
    held.finish().await;
    endpoint.on_output.send_replace(Reply::allows());

    let (before, after) = (rig.valid_cells("held.ipynb").await, exported(&rig, &session).await);
    // A short cell's events may all wait for the verdict, and then the first export knows of no output to hold.
    assert_eq!(after[1]["metadata"]["coilpen"]["output_withheld"], true);
    for (cells, mark) in [(before, "unfinished"), (after, "refused")] {
        assert_eq!(cells[1]["metadata"]["coilpen"][mark], true);
        assert_eq!(cells[0]["outputs"][0]["data"]["text/plain"], json!(["0"]));
        assert!(!json!(cells).to_string().contains("treasure"));
    }
}
