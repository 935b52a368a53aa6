//! Prints how an execution ended.

use coilpen_proto::v1::{Cause, Execution, SafetyGuidance, Stream};

use super::{client::Client, console::Console, exit, notes};

/// What goes to standard output at the end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Result,
    ResultAndVariables,
    Json,
}

/// Prints the outcome, and returns the exit code that goes with it.
pub async fn print(client: &Client, mut execution: Execution, form: Form, console: &mut Console) -> anyhow::Result<u8> {
    if let Some(content) = &execution.result_ref {
        execution.result_json = client.read(content).await?;
    }
    if let Some(content) = execution.result_variables_ref.as_ref().filter(|_| form != Form::Result) {
        execution.result_variables_json = client.read(content).await?;
    }

    if form == Form::Json {
        console.line(Stream::Stdout, &serde_json::to_string(&execution)?).await?;
        return Ok(exit::for_execution(&execution));
    }
    let mut remarks = remarks(&execution);
    if !execution.result_json.is_empty() {
        console.line(Stream::Stdout, &execution.result_json).await?;
    }
    if form == Form::ResultAndVariables && !execution.result_variables_json.is_empty() {
        console.line(Stream::Stdout, &execution.result_variables_json).await?;
        let skipped = execution.skipped_variables.iter();
        remarks.extend(skipped.map(|variable| format!("coilpen: left out `{}`: {}", variable.name, variable.reason)));
    }
    for remark in remarks {
        console.line(Stream::Stderr, &remark).await?;
    }
    Ok(exit::for_execution(&execution))
}

/// What a person should know beyond the output and the result.
pub fn remarks(execution: &Execution) -> Vec<String> {
    let mut remarks: Vec<_> =
        execution.warnings.iter().map(|warning| format!("coilpen: warning: {}", warning.message)).collect();
    remarks.extend(execution.policy_violations.iter().flat_map(refusal));
    // Code may have caught a refusal, and failed later of something else.
    if let (None, Some(error), Some(failure)) = (&execution.safety_guidance, &execution.error, &execution.failure) {
        // As under CPython, an exit code speaks for itself.
        if failure.cause() != Cause::ExitCode {
            remarks.push(match error.traceback.as_str() {
                "" => format!("coilpen: {}: {}", error.r#type, error.message),
                traceback => traceback.to_owned(),
            });
        }
        remarks.extend(hints(&failure.next_steps));
    }
    remarks.extend(execution.agent_reminders.iter().map(|reminder| format!("coilpen: reminder: {reminder}")));
    remarks.extend(notes::lost_files(execution));
    remarks
}

fn refusal(violation: &SafetyGuidance) -> Vec<String> {
    let place = if violation.matched_line > 0 { format!(" on line {}", violation.matched_line) } else { String::new() };
    let heading = format!("coilpen: refused ({}){place}: {}", violation.blocked_rule, violation.reason);
    let quoted = violation.matched_code.lines().map(|line| format!("    {line}"));
    [heading].into_iter().chain(quoted).chain(hints(&violation.next_steps)).collect()
}

fn hints(next_steps: &[String]) -> impl Iterator<Item = String> {
    next_steps.iter().map(|step| format!("coilpen: hint: {step}"))
}
