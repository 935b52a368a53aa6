//! A notebook file. Only its code cells' outputs, numbers and marks are ever changed.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, bail, ensure};
use coilpen_proto::{
    notebook::{self, METADATA_KEY, Numbered, Outputs},
    v1::execution_event::Event,
};
use serde_json::Value;

use super::object::{Object, indented};
use crate::text_file;

pub struct Document {
    top: Object,
    cells: Vec<Cell>,
    indent: String,
}

struct Cell {
    members: Object,
    /// Nothing for a cell that is left as it is.
    step: Option<Step>,
    run: Option<Run>,
}

/// A cell to run.
#[derive(Clone)]
pub struct Step {
    pub index: usize,
    pub code: String,
    pub may_fail: bool,
}

#[derive(Default)]
struct Run {
    outputs: Outputs,
    count: Option<i64>,
    marks: BTreeMap<&'static str, Value>,
}

impl Document {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        Self::parse(&text_file::read(path)?).with_context(|| format!("cannot run {}", path.display()))
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        ensure!(!text.trim().is_empty(), "it is empty");
        let top: Object = serde_json::from_str(text).context("it is not a notebook, which is a JSON object")?;
        match top
            .get::<u64>("nbformat")
            .context("it is not a notebook, since it has no `nbformat` that is a whole number")?
        {
            4 => {}
            old @ ..4 => bail!("it is in nbformat {old}; `jupyter nbconvert --to notebook` converts it to 4"),
            new => bail!("it is in nbformat {new}, and only 4 can be read"),
        }
        let metadata = top.get::<Value>("metadata").unwrap_or_default();
        if let Some(language) =
            metadata["kernelspec"]["language"].as_str().or(metadata["language_info"]["name"].as_str())
        {
            ensure!(
                language.is_empty() || language.to_lowercase().contains("python"),
                "it is in {language:?}, not Python"
            );
        }
        let cells = top.get::<Vec<Object>>("cells").context("its `cells` is not a list of objects")?;
        let cell = |(index, members)| {
            let step = step(index, &members).with_context(|| format!("cell {}", index + 1))?;
            Ok(Cell { members, step, run: None })
        };
        let cells = cells.into_iter().enumerate().map(cell).collect::<anyhow::Result<_>>()?;
        let second_line = text.trim_start().lines().nth(1).unwrap_or(" ");
        Ok(Self { top, cells, indent: second_line.chars().take_while(|it| matches!(it, ' ' | '\t')).collect() })
    }

    pub fn steps(&self) -> Vec<Step> {
        self.cells.iter().filter_map(|cell| cell.step.clone()).filter(|step| !step.code.trim().is_empty()).collect()
    }

    pub fn has_begun(&self) -> bool {
        self.cells.iter().any(|cell| cell.run.is_some())
    }

    pub fn take(&mut self, index: usize, event: &Event) {
        if let Event::Display(display) = event {
            let earlier = self.cells[..index].iter_mut().filter_map(|cell| cell.run.as_mut());
            earlier.for_each(|run| run.outputs.update(display));
        }
        let begun = || Run { marks: [("unfinished", true.into())].into(), ..Default::default() };
        let run = self.cells[index].run.get_or_insert_with(begun);
        run.outputs.take(event);
        if let Event::Finished(execution) = event {
            (run.count, run.marks) = (notebook::execution_count(execution), notebook::marks(execution));
        }
    }

    pub fn into_json(mut self) -> anyhow::Result<Vec<u8>> {
        let (indent, mut cells) = (&self.indent, Vec::new());
        for Cell { mut members, step, run } in self.cells {
            if step.is_some() {
                // A cell that was not reached loses its old outputs, which would pass for this run's.
                let Run { outputs, count, marks } = run.unwrap_or_default();
                let outputs: Vec<_> = outputs.list.iter().map(|output| Numbered(output, count)).collect();
                members.set("execution_count", indented(&count, indent, 3)?);
                members.set("outputs", indented(&outputs, indent, 3)?);
                let mut metadata = members.get::<Object>("metadata").unwrap_or_default();
                if metadata.remove(METADATA_KEY) || !marks.is_empty() {
                    if !marks.is_empty() {
                        metadata.set(METADATA_KEY, indented(&marks, indent, 4)?);
                    }
                    members.set("metadata", indented(&metadata, indent, 3)?);
                }
            }
            cells.push(members);
        }
        self.top.set("cells", indented(&cells, indent, 1)?);
        Ok(format!("{}\n", indented(&self.top, indent, 0)?).into_bytes())
    }
}

fn step(index: usize, cell: &Object) -> anyhow::Result<Option<Step>> {
    let kind = cell.get::<String>("cell_type").context("it has no `cell_type`")?;
    ensure!(matches!(&*kind, "code" | "markdown" | "raw"), "its `cell_type` is {kind:?}, not code, markdown or raw");
    let tags = cell.get::<Object>("metadata").and_then(|metadata| metadata.get::<Vec<Value>>("tags"));
    let has_tag = |tag: &str| tags.iter().flatten().any(|it| it == tag);
    if kind != "code" || has_tag("skip-execution") {
        return Ok(None);
    }
    let code = cell.get("source").or_else(|| cell.get::<Vec<String>>("source").map(|lines| lines.concat()));
    let code = code.context("its `source` is neither text nor a list of lines")?;
    Ok(Some(Step { index, code, may_fail: has_tag("raises-exception") }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notebook_with_no_outputs_is_written_back_byte_for_byte() {
        let text = include_str!("../../tests/end_to_end/notebooks/sample.ipynb");
        assert_eq!(String::from_utf8(Document::parse(text).unwrap().into_json().unwrap()).unwrap(), text);
    }

    #[test]
    fn what_cannot_be_run_is_refused_with_the_cause() {
        for (text, cause) in [
            (" ", "it is empty"),
            ("print(1)", "it is not a notebook"),
            (r#"{"nbformat": 4, "cells": [{"cell_type": "Code"}]}"#, "cell 1: its `cell_type`"),
            ("{}", "no `nbformat`"),
            (r#"{"nbformat": 3, "worksheets": []}"#, "nbformat 3"),
            (r#"{"nbformat": 4}"#, "`cells`"),
            (r#"{"nbformat": 4, "metadata": {"kernelspec": {"language": "R"}}}"#, "not Python"),
            (r#"{"nbformat": 4, "cells": [{"cell_type": "code", "source": 1}]}"#, "cell 1: its `source`"),
        ] {
            let error = format!("{:#}", Document::parse(text).err().unwrap());
            assert!(error.contains(cause), "{error}");
        }
    }
}
