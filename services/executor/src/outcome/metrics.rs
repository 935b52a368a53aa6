//! What a run used, and what is worth a warning.

use std::collections::BTreeMap;

use coilpen_proto::v1::{Cause, Metrics, Warning};
use coilpen_sandbox::Reason;

use super::{
    Observed,
    advice::{self, size},
};
use crate::{job::Allowance, report::Summary};

/// The share of a limit from which a run is warned.
const NEAR: f64 = 0.8;

pub(super) fn signed(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}

pub(super) fn of(observed: &Observed, allowance: &Allowance) -> Metrics {
    let kernel = allowance.kernel;
    let mut applied = BTreeMap::from([
        ("timeout_ms", allowance.timeout.as_millis() as u64),
        ("cpu_seconds", kernel.cpu_seconds),
        ("memory_bytes", kernel.memory_bytes),
        ("file_size_bytes", kernel.file_size_bytes),
        ("open_files", kernel.open_files),
        ("tasks", kernel.tasks),
        ("processes", 1),
    ]);
    let quotas = [("disk_bytes", allowance.disk.bytes), ("inodes", allowance.disk.inodes)];
    applied.extend(quotas.into_iter().filter(|&(_, quota)| quota > 0));
    let mut skipped_limits = BTreeMap::new();
    for shortfall in &observed.shortfalls {
        let asked = applied.insert(shortfall.name, shortfall.applied).unwrap_or_default();
        skipped_limits.insert(shortfall.name.to_owned(), format!("{asked} is above the executor's own hard limit"));
    }
    Metrics {
        wall_ms: observed.wall.as_micros() as f64 / 1e3,
        cpu_ms: observed.usage.cpu.as_micros() as f64 / 1e3,
        peak_rss_bytes: signed(observed.usage.peak_rss_bytes),
        applied_limits: applied.into_iter().map(|(name, value)| (name.to_owned(), signed(value))).collect(),
        skipped_limits,
    }
}

/// What the values lost on becoming JSON.
pub(super) fn warnings_on_values(summary: &Summary) -> Vec<Warning> {
    let possible = [
        (
            summary.non_finite,
            "non_finite_values",
            "JSON has no NaN, infinity or missing-value marker, so each became null.",
        ),
        (
            summary.index_dropped,
            "index_dropped",
            "A DataFrame's unnamed integer index was left out. If it is more than row numbers, use `reset_index()`.",
        ),
    ];
    let met = possible.into_iter().filter(|(met, ..)| *met);
    met.map(|(_, code, message)| Warning { code: code.into(), message: message.into() }).collect()
}

/// Leaves out what `cause` says already.
pub(super) fn warnings(observed: &Observed, allowance: &Allowance, cause: Option<Cause>) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut warn = |code: &str, message: String| warnings.push(Warning { code: code.into(), message });

    let (wall, timeout) = (observed.wall.as_secs_f64(), allowance.timeout.as_secs_f64());
    if wall >= NEAR * timeout && cause != Some(Cause::Timeout) {
        warn("near_timeout", format!("The code took {wall:.1} s of its {timeout} s."));
    }
    let share = observed.memory_share(allowance);
    if share >= NEAR && cause != Some(Cause::MemoryLimit) {
        let (percent, limit) = (share * 100.0, size(allowance.kernel.memory_bytes));
        warn("near_memory_limit", format!("The code used about {percent:.0}% of its {limit} of memory."));
    }
    // `os.system` and its like fail without raising.
    let refusal = observed.refusals.iter().find(|refusal| refusal.reason == Reason::NewProcess);
    if let Some(refusal) = refusal.filter(|_| cause != Some(Cause::SandboxRefused)) {
        warn("call_refused", advice::on_refusal(refusal));
    }
    if let Some(full) = observed.full_after.filter(|_| cause != Some(Cause::DiskLimit)) {
        warn("workspace_full", advice::on_full(full, allowance));
    }
    warnings
}
