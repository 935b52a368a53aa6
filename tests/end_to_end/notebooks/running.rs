//! `coilpen run notebook.ipynb`.

use std::fs;

use serde_json::{Value, json};

use super::{ENDLESS, Rig, joined};
use crate::harness::{GATED, Home, Process, Relay, until};

const SAMPLE: &str = include_str!("sample.ipynb");

/// Each cell has an output from an earlier run.
fn notebook(codes: &[&str]) -> String {
    let outputs = json!([{"output_type": "stream", "name": "stdout", "text": "stale"}]);
    let cell =
        |code| json!({"cell_type": "code", "execution_count": 9, "metadata": {}, "outputs": outputs, "source": code});
    json!({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": codes.iter().map(cell).collect::<Vec<_>>()})
        .to_string()
}

#[tokio::test]
async fn a_notebook_gets_its_outputs_and_keeps_all_else() {
    let rig = Rig::start(&[]).await;
    let input = rig.home.write("a.ipynb", SAMPLE);
    rig.run(&["run", "a.ipynb"]).await.assert(0, "'0%'\ngröße\n42\n'100%'\nlast\n");
    assert_eq!(fs::read_to_string(&input).unwrap(), SAMPLE);

    let cells = rig.valid_cells("a.executed.ipynb").await;
    let counts: Value = cells.iter().map(|cell| cell["execution_count"].clone()).collect();
    assert_eq!(counts, json!([null, 1, 2, null, 3]));
    assert_eq!(cells[1]["outputs"][0]["data"]["text/plain"], json!(["'100%'"]));
    assert_eq!(cells[2]["outputs"][0]["ename"], "ZeroDivisionError");
    let written = fs::read_to_string(rig.home.path().join("a.executed.ipynb")).unwrap();
    assert!(written.starts_with(&SAMPLE[..SAMPLE.find("\"execution_count\"").unwrap()]), "{written}");
    assert!(written.ends_with(&SAMPLE[SAMPLE.find("\"zoom\"").unwrap()..]), "{written}");

    let answer: Value =
        serde_json::from_str(&rig.run(&["run", "a.ipynb", "--in-place", "--json"]).await.stdout).unwrap();
    assert_eq!((&answer["output"], &answer["cells"][2]["stdout"]), (&json!("a.ipynb"), &json!("last\n")));
    assert_eq!(fs::read_to_string(&input).unwrap(), written);
    rig.run(&["session", "list", "--json"]).await.assert(0, "{}\n");
}

#[tokio::test]
async fn what_ran_is_written_after_an_error_a_timeout_or_ctrl_c() {
    let rig = Rig::start(&[]).await;
    rig.home.write("data.txt", "brought");
    rig.home.write("a.ipynb", notebook(&["print(open('data.txt').read())", "[][0]", "print('after')"]));
    rig.run(&["run", "a.ipynb", "--file", "data.txt"]).await.assert(1, "brought\n");
    let cells = rig.valid_cells("a.executed.ipynb").await;
    assert_eq!((&cells[1]["outputs"][0]["ename"], &cells[2]["outputs"]), (&json!("IndexError"), &json!([])));
    rig.run(&["run", "a.ipynb", "--allow-errors"]).await.assert(0, "after\n");

    rig.home.write("b.ipynb", notebook(&[ENDLESS, "print('after')"]));
    rig.run(&["run", "b.ipynb", "--timeout", "3s", "-o", "late.ipynb"]).await.assert_complains(124, "at cell 1");
    assert_eq!(rig.valid_cells("late.ipynb").await[0]["metadata"]["coilpen"]["status"], "resource_limit");

    let mut run = Process::start(&mut rig.command(&["run", "b.ipynb", "--allow-errors"]));
    until("the cell has begun", || run.stdout() == "begun\n").await;
    run.press_ctrl_c();
    run.finish().await.assert(130, "begun\n");
    assert_eq!(rig.valid_cells("b.executed.ipynb").await[0]["outputs"][0]["text"], json!(["begun\n"]));
}

#[tokio::test]
async fn a_broken_stream_loses_and_repeats_nothing() {
    let rig = Rig::start(&[]).await;
    let relay = Relay::to(&rig.server.address).await;
    rig.home.write("a.ipynb", notebook(&[GATED, "print(open('starts').read())"]));
    let mut run =
        Process::start(&mut rig.command(&["run", "a.ipynb", "--server", &format!("http://{}", relay.address)]));
    until("the cell has begun", || run.stdout() == "before\n").await;
    relay.cut().await;
    rig.home.open_gate();
    let finished = run.finish().await;
    finished.assert(0, "before\nafter\nx\n");
    finished.assert_complains(0, "trying again");
    assert_eq!(joined(&rig.valid_cells("a.executed.ipynb").await[0]["outputs"][0]["text"]), "before\nafter\n");
}

#[tokio::test]
async fn bad_input_is_refused_before_anything_starts() {
    let home = Home::new();
    home.write("a.ipynb", SAMPLE);
    home.write("old.ipynb", r#"{"nbformat": 3, "worksheets": []}"#);
    for (args, complaint) in [
        (&["run", "old.ipynb"][..], "nbformat 3"),
        (&["run", "a.ipynb", "--variables", "{}"], "--variables is for a script"),
        (&["run", "a.ipynb", "--output", "missing/b.ipynb"], "cannot write missing/b.ipynb"),
        (&["run", "-c", "1", "--in-place"], "are for a notebook"),
        (&["session", "restart", "any"], "coilpen serve"),
    ] {
        Process::run(&mut home.coilpen(args)).await.assert_complains(2, complaint);
    }
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 2);
}
