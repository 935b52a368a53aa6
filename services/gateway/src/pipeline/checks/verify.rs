//! Reads a check's files, once, and compares them with their pins. The repository is not looked at again.

use coilpen_proto::{
    internal::PinnedLibrary,
    v1::{PinnedFile, RepositoryState, SafetyGuidance},
};

use super::{Check, guidance};
use crate::{
    auth::Caller,
    error::CallError,
    missions::sources::{self, Flaw, Found},
    pipeline::Pipeline,
};

const RESTORE: &str = "Restore the file as it was when the mission started. Only a new mission can pin other bytes.";
const NO_REPOSITORY: Flaw = Flaw { rule: "source_missing", problem: "is not there, as the repository is gone" };
const NOT_STORED: Flaw = Flaw { rule: "source_missing", problem: "is not in the store" };

fn verified<'a>(pin: &PinnedFile, found: &'a Found) -> Result<&'a str, Box<SafetyGuidance>> {
    let (file, rule) = match pin.name.as_str() {
        "" => (format!("The script {:?}", pin.path), "script_changed"),
        name => (format!("The library {name} ({:?})", pin.path), "library_changed"),
    };
    let refuse = |rule, problem: &str| Box::new(guidance(rule, format!("{file} {problem}."), RESTORE.into()));
    let text = found.text().map_err(|flaw| refuse(flaw.rule, flaw.problem))?;
    let PinnedFile { sha256, observed_sha256, .. } = pin;
    if observed_sha256 != sha256 {
        return Err(refuse(rule, &format!("has the SHA-256 {observed_sha256}, and was pinned with {sha256}")));
    }
    Ok(text)
}

impl Check {
    /// The text of the script, or every reason why there is none to run.
    pub(super) async fn verify(
        &mut self,
        pipeline: &Pipeline,
        caller: &Caller,
    ) -> Result<Result<String, Vec<SafetyGuidance>>, CallError> {
        if let Some(refusal) = self.refusal.clone() {
            return Ok(Err(vec![refusal]));
        }
        let mut in_tree = self.read_tree(pipeline, caller).await?.into_iter();
        let (mut script, mut violations) = (String::new(), Vec::new());
        for pin in self.evidence.script.iter_mut().chain(&mut self.evidence.libraries) {
            let found = if pin.source.is_empty() {
                in_tree.next().unwrap_or(Found(Err(NO_REPOSITORY)))
            } else {
                let stored = pipeline.store.mission_library(&self.mission.row, &pin.sha256).await?;
                Found(stored.map(Into::into).ok_or(NOT_STORED))
            };
            pin.observed_sha256 = found.sha256();
            match verified(pin, &found) {
                Ok(text) if pin.name.is_empty() => text.clone_into(&mut script),
                Ok(text) => self.libraries.push(PinnedLibrary { name: pin.name.clone(), source: text.to_owned() }),
                Err(violation) => violations.push(*violation),
            }
        }
        Ok(if violations.is_empty() { Ok(script) } else { Err(violations) })
    }

    /// Those of its files that are in the mission's repository, in order. There are none if that is gone.
    async fn read_tree(&mut self, pipeline: &Pipeline, caller: &Caller) -> Result<Vec<Found>, CallError> {
        let pins = self.evidence.script.iter().chain(&self.evidence.libraries);
        let paths = pins.filter(|pin| pin.source.is_empty()).map(|pin| pin.path.clone()).collect();
        let repo_id = self.mission.snapshot.repo_id.clone();
        let read = match sources::read_tree(pipeline, caller, &self.mission.row.labels, &repo_id, paths).await {
            Err(CallError::Worded { reason, .. }) if reason == "REPOSITORY_NOT_FOUND" => return Ok(Vec::new()),
            read => read?,
        };
        self.evidence.repository = Some(RepositoryState { repo_id, commit: read.commit, dirty: read.dirty });
        Ok(read.files.into_iter().map(Found::from).collect())
    }
}
