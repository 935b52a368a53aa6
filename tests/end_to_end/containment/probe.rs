//! A call of one Python function, which can be sent to a sandbox or run without one.

use std::{fs, path::PathBuf};

use coilpen_proto::v1::{Cause, ExecuteRequest, Execution, Status};
use serde_json::{Map, Value, json};

use super::tenant::Origin;
use crate::harness::{assert_failed, in_thread, session::Notebook, unique};

const LAUNCH: &str = include_str!("probes/launch.py");

pub struct Probe {
    name: &'static str,
    arguments: Map<String, Value>,
}

impl Probe {
    /// `name` is `module.function`.
    pub fn new(name: &'static str) -> Self {
        Self { name, arguments: Map::new() }
    }

    pub fn with(mut self, argument: &str, value: impl Into<Value>) -> Self {
        self.arguments.insert(argument.to_owned(), value.into());
        self
    }

    fn order(&self) -> Value {
        let (module, function) = self.name.split_once('.').unwrap();
        let modules = ["probing", module].map(|name| (name, source_of(name)));
        json!({"modules": modules, "function": function, "arguments": self.arguments})
    }

    /// Every request of the suite is made here. It tests the kernel's boundary, so no rule of preflight may apply.
    pub fn request(&self, thread_id: &str) -> ExecuteRequest {
        let variables_json = json!({"order": self.order()}).to_string();
        ExecuteRequest {
            variables_json,
            safe_mode: Some(false),
            ..in_thread(thread_id, &format!("{LAUNCH}result = launch(**order)"))
        }
    }

    /// The code of a cell that prints the result as JSON.
    pub fn cell(&self, origin: Origin) -> String {
        match origin {
            Origin::Cell => {
                let order = json!(self.order().to_string());
                format!("{LAUNCH}import json\nprint(json.dumps(launch(**json.loads({order}))))")
            }
            Origin::Child => {
                let arguments = json!(self.arguments_for_python());
                format!("import subprocess, sys\nsubprocess.run([sys.executable, *{arguments}], check=True);")
            }
        }
    }

    /// The result is put where a run's would be.
    pub async fn run_in(&self, notebook: &Notebook, origin: Origin) -> Execution {
        let execution = notebook.run(&self.cell(origin)).await;
        Execution { result_json: execution.stdout.clone(), ..execution }
    }

    /// These make an interpreter print the result as JSON.
    pub fn arguments_for_python(&self) -> [String; 4] {
        let code = format!("{LAUNCH}import json\nprint(json.dumps(launch(**json.loads(sys.argv[1]))))");
        ["-I".into(), "-c".into(), code, self.order().to_string()]
    }
}

/// Its result is the path of the sandbox's interpreter, in hex so that no shorthand replaces it. It breaks no rule.
pub fn which_interpreter() -> ExecuteRequest {
    in_thread("", "result = sys.executable.encode().hex()")
}

pub fn source_of(module: &str) -> String {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/end_to_end/containment/probes");
    fs::read_to_string(folder.join(module).with_extension("py")).unwrap()
}

/// A name for a process that no other has. It leaves room within the kernel's 15 bytes.
pub fn process_name() -> String {
    format!("p-{}", &unique()[..8])
}

/// Of the outcomes that a probe recorded, the attempts that did not succeed.
pub fn not_done(outcomes: &Value) -> Vec<&str> {
    let outcomes = outcomes.as_object().filter(|outcomes| !outcomes.is_empty()).unwrap();
    let mut names: Vec<_> = outcomes.iter().filter(|(_, how)| *how != "done").map(|(name, _)| name.as_str()).collect();
    names.sort_unstable();
    names
}

#[track_caller]
pub fn assert_all_done(outcomes: &Value) {
    assert!(not_done(outcomes).is_empty(), "each should have worked: {outcomes:#}");
}

#[track_caller]
pub fn assert_none_done(outcomes: &Value) {
    assert_eq!(not_done(outcomes).len(), outcomes.as_object().unwrap().len(), "each should have failed: {outcomes:#}");
}

/// Checks how a run failed, and that a next step says this.
#[track_caller]
pub fn assert_explained(execution: &Execution, status: Status, cause: Cause, words: &str) {
    let (_, failure) = assert_failed(execution, status, cause);
    assert!(failure.next_steps.iter().any(|step| step.contains(words)), "no step says {words:?}: {execution:#?}");
}

#[track_caller]
pub fn assert_call_refused(execution: &Execution, call: &str) {
    assert_explained(execution, Status::PolicyDenied, Cause::SandboxRefused, &format!("`{call}`"));
}
