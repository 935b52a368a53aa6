//! One line for each thing that a run did beside its output, and that its user should hear of.

use coilpen_proto::v1::{Destination, Execution, FileChange, ProgressEvent};

use crate::files::printable;

const NAMED_FILES: usize = 3;

pub fn progress(event: &ProgressEvent) -> String {
    let kind = if matches!(event.r#type.as_str(), "message" | "update") { "progress" } else { &event.r#type };
    let parts = ["coilpen", kind, &event.step, &event.message];
    let line = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ");
    let data = Some(event.data_json.as_str()).filter(|data| !matches!(*data, "" | "{}"));
    printable(&data.map_or(line.clone(), |data| format!("{line} {data}")))
}

/// Nothing for a destination that was allowed.
pub fn refusal(destination: &Destination) -> Option<String> {
    let Destination { host, port, blocked_rule, reason, .. } = destination;
    let host = if host.contains(':') && !host.starts_with('[') { format!("[{host}]") } else { host.clone() };
    (!blocked_rule.is_empty()).then(|| printable(&format!("coilpen: refused {host}:{port} ({blocked_rule}): {reason}")))
}

/// What the code wrote that no thread keeps.
pub fn lost_files(execution: &Execution) -> Option<String> {
    let is_kept = execution.context.as_ref().is_some_and(|context| !context.thread_id.is_empty());
    let written = execution.changed_files.iter().filter(|file| file.change() != FileChange::Deleted);
    let paths: Vec<_> =
        written.map(|file| printable(file.display_path.trim_start_matches("BOT_SCRATCH_PATH/"))).collect();
    if is_kept || paths.is_empty() {
        return None;
    }
    let named = paths[..paths.len().min(NAMED_FILES)].join(", ");
    let rest =
        if paths.len() > NAMED_FILES { format!(" and {} more", paths.len() - NAMED_FILES) } else { String::new() };
    Some(format!("coilpen: threw away {named}{rest}; pass --thread-id to keep what the code writes"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_progress_event_is_one_line_that_cannot_drive_the_terminal() {
        let event = |kind: &str, step: &str, message: &str, data: &str| {
            let (step, message, data_json) = (step.into(), message.into(), data.into());
            progress(&ProgressEvent { r#type: kind.into(), step, message, data_json, create_time: None })
        };
        assert_eq!(event("update", "load", "half", r#"{"n":5}"#), r#"coilpen: progress: load: half {"n":5}"#);
        assert_eq!(event("fail", "", "a\n\x1b[2J", "{}"), r"coilpen: fail: a\n\u{1b}[2J");
    }

    #[test]
    fn only_a_refused_destination_is_shown() {
        let allowed = Destination { host: "::1".into(), port: 80, ..Default::default() };
        assert_eq!(refusal(&allowed), None);
        let refused = Destination { blocked_rule: "private_address".into(), reason: "Why.".into(), ..allowed };
        assert_eq!(refusal(&refused).unwrap(), "coilpen: refused [::1]:80 (private_address): Why.");
    }
}
