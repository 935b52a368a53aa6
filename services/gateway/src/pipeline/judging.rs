//! Puts code, and then what it produced, before the safety judge. No verdict is ever taken for a yes.

use coilpen_proto::{
    MAX_JUDGED_BYTES,
    internal::{self, Finished, JudgeRequest, event::Event},
    v1::{Cause, Cell, Display, Error, ExecuteRequest, Failure, Outcome, SafetyGuidance, Stage, Status},
};
use coilpen_store::{Decision, Guard, Record, StoreError, Stream, Verdict};
use tokio::time::Instant;

use super::{Pipeline, endings};
use crate::{backoff::Backoff, peers::Fault, present, stored::Withheld};

const OUTAGE_RULE: &str = "safety_judge_unavailable";
const FOR_THE_OPERATOR: &str =
    "If this lasts, the operator can check the judge's settings and `judge_error` in the log.";
const DO_NOT_RETRY: &str =
    "The code ran, and its output is withheld. Do not retry: its side effects may have happened.";
const NEVER_BEGAN: &str = "The code failed before it began, and the error is withheld. It can be sent again.";

/// The judge's word, or the lack of it.
pub(super) enum Ruling {
    Allowed,
    Denied(SafetyGuidance),
    Outage,
}

impl Ruling {
    pub(super) fn decision(&self, guard: Guard) -> Decision {
        match self {
            Self::Allowed => endings::decision(guard, &[]),
            Self::Denied(denial) => endings::decision(guard, std::slice::from_ref(denial)),
            Self::Outage => Decision { verdict: Verdict::Undecided, ..endings::decision(guard, &[]) },
        }
    }

    /// The end of an execution whose code is not let through.
    pub(super) fn refusal(self) -> Option<(Finished, SafetyGuidance)> {
        let guidance = self.guidance(|| {
            let again = "Send it again later, with a new request_id.";
            ("The safety judge is unavailable, so the code did not run.", again)
        })?;
        Some((ending(&guidance, Stage::Preflight, Outcome::NotStarted), guidance))
    }

    /// What callers are shown in place of an outcome that is not let through.
    pub(super) fn withheld(self, real: &Finished) -> Option<Withheld> {
        // That it ran, and how far, is still told: a retry depends on it.
        let outcome = real.failure.as_ref().map_or(Outcome::Completed, Failure::outcome);
        let on_retrying = if outcome == Outcome::NotStarted { NEVER_BEGAN } else { DO_NOT_RETRY };
        let denied = matches!(self, Self::Denied(_));
        let mut guidance =
            self.guidance(|| ("The safety judge is unavailable, so it could not review the output.", on_retrying))?;
        if denied {
            guidance.next_steps.insert(0, on_retrying.into());
        }
        let shown = Finished {
            end_time: real.end_time,
            metrics: real.metrics.clone(),
            cell: real.cell.clone().map(|cell| Cell { variables: Vec::new(), ..cell }),
            ..ending(&guidance, Stage::Release, outcome)
        };
        Some(Withheld { shown: Some(shown), guidance: Some(guidance) })
    }

    fn guidance(self, on_outage: impl FnOnce() -> (&'static str, &'static str)) -> Option<SafetyGuidance> {
        match self {
            Self::Allowed => None,
            Self::Denied(denial) => Some(denial),
            Self::Outage => {
                let (reason, next_step) = on_outage();
                Some(SafetyGuidance {
                    blocked_rule: OUTAGE_RULE.into(),
                    reason: reason.into(),
                    next_steps: vec![next_step.into(), FOR_THE_OPERATOR.into()],
                    ..SafetyGuidance::default()
                })
            }
        }
    }
}

fn ending(guidance: &SafetyGuidance, stage: Stage, outcome: Outcome) -> Finished {
    let (status, cause, class) = if guidance.blocked_rule == OUTAGE_RULE {
        (Status::InternalError, Cause::JudgeUnavailable, "InternalError")
    } else {
        (Status::PolicyDenied, Cause::JudgeDenied, "PolicyViolation")
    };
    endings::ending(
        status,
        class,
        guidance.reason.clone(),
        endings::failure(stage, outcome, cause, guidance.next_steps.clone()),
    )
}

/// Text for the judge. It stops growing just past what the judge reads, which the judge then refuses.
#[derive(Default)]
struct Dossier(String);

impl Dossier {
    fn add(&mut self, heading: &str, text: &str) {
        let room = (MAX_JUDGED_BYTES + 1).saturating_sub(self.0.len());
        if !text.is_empty() && room > 0 {
            self.0.extend(["--- ", heading, " ---\n", &text[..text.ceil_char_boundary(room)], "\n"]);
        }
    }

    /// The judge reads text, and is not shown pictures.
    fn add_display(&mut self, display: &Display) {
        self.add("display", &[&*display.display_id, &display.metadata_json].concat());
        for part in &display.parts {
            self.add(&part.mime_type, str::from_utf8(&part.data).unwrap_or_default());
        }
    }

    /// Every field of an outcome whose words the code can choose.
    fn add_outcome(&mut self, finished: &Finished) {
        self.add("result", &finished.result_json);
        self.add("variables", Some(finished.result_variables_json.as_str()).filter(|&json| json != "{}").unwrap_or(""));
        if let Some(Error { r#type, message, traceback }) = &finished.error {
            self.add("error", &format!("{type}: {message}\n{traceback}"));
        }
        let names: Vec<_> = finished.changed_files.iter().map(|file| file.display_path.as_str()).collect();
        self.add("changed files", &names.join("\n"));
        for variable in finished.cell.iter().flat_map(|cell| &cell.variables) {
            self.add("variable", &format!("{}: {}", variable.name, variable.r#type));
        }
        for skipped in &finished.skipped_variables {
            self.add("skipped variable", &format!("{}: {}", skipped.name, skipped.reason));
        }
        for it in finished.violation.iter().chain(&finished.guard_violations) {
            self.add(
                "refused",
                &[it.blocked_rule.as_str(), &it.reason, &it.matched_code, &it.next_steps.join("\n")].join("\n"),
            );
        }
    }
}

impl Pipeline {
    pub(super) async fn judge_request(&self, request: &ExecuteRequest) -> Ruling {
        let imports = request.libraries.iter().map(|library| format!("import {library}\n"));
        let code = &request.code[..request.code.ceil_char_boundary(MAX_JUDGED_BYTES + 1)];
        self.ask_judge(JudgeRequest { code: imports.chain([code.to_owned()]).collect(), output: None }).await
    }

    /// For one of a check's files, which is always shorter than what the judge reads.
    pub(super) async fn judge_source(&self, source: &str) -> Ruling {
        self.ask_judge(JudgeRequest { code: source.to_owned(), output: None }).await
    }

    /// Judges what is stored of an execution together with `last`, the events that end it.
    pub(super) async fn judge_output(&self, record: &Record, last: &[internal::Event]) -> Result<Ruling, StoreError> {
        let mut dossier = Dossier::default();
        for (stream, heading) in [(Stream::Stdout, "stdout"), (Stream::Stderr, "stderr")] {
            let mut bytes = self.release.for_the_judge(record, stream, MAX_JUDGED_BYTES + 1).await?;
            for event in last {
                if let Some(Event::Output(output)) = &event.event
                    && present::stream_of(output) == stream
                {
                    bytes.extend_from_slice(&output.data);
                }
            }
            dossier.add(heading, &String::from_utf8_lossy(&bytes));
        }
        for event in self.release.notes(record).await?.iter().chain(last).flat_map(|event| &event.event) {
            match event {
                Event::Progress(it) => dossier.add("progress", &[&*it.step, &it.message, &it.data_json].join("\n")),
                Event::Destination(destination) => dossier.add("destination", &destination.host),
                Event::Finished(finished) => dossier.add_outcome(finished),
                Event::Display(display) => dossier.add_display(display),
                Event::Started(_) | Event::Output(_) | Event::ClearOutput(_) => {}
            }
        }
        for (path, text) in crate::artifacts::for_the_judge(&self.store, record, MAX_JUDGED_BYTES + 1).await? {
            dossier.add("artifact", &format!("{path}\n{text}"));
        }
        if dossier.0.is_empty() {
            return Ok(Ruling::Allowed);
        }
        let code = self.store.read(&self.store.code(record).await?).await?;
        let code = String::from_utf8_lossy(&code[..code.len().min(MAX_JUDGED_BYTES)]).into_owned();
        Ok(self.ask_judge(JudgeRequest { code, output: Some(dossier.0) }).await)
    }

    /// Judging has no effects, so a policy service that is restarting is waited for.
    async fn ask_judge(&self, request: JudgeRequest) -> Ruling {
        let (began, mut backoff) = (Instant::now(), Backoff::brief());
        loop {
            match self.policy.judge(request.clone()).await {
                Ok(verdict) => return verdict.denial.map_or(Ruling::Allowed, Ruling::Denied),
                Err(Fault::NotSent(_) | Fault::Broken(_)) if began.elapsed() < self.config.peer_patience => {
                    backoff.pause().await;
                }
                Err(fault) => {
                    tracing::warn!(judge_error = %fault, "failing closed, as the safety judge gave no verdict");
                    return Ruling::Outage;
                }
            }
        }
    }
}
