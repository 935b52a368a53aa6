use coilpen_proto::v1::{Cause, Outcome};
use coilpen_sandbox::{Limits, Reason};
use nix::{errno::Errno, sys::signal::Signal};

use super::*;
use crate::report::{Limit, Rule, Summary, Violation};

const ALLOWANCE: Allowance = Allowance {
    timeout: Duration::from_secs(10),
    kernel: Limits { cpu_seconds: 21, memory_bytes: 1000, file_size_bytes: 50 << 20, open_files: 128, tasks: 64 },
    disk: crate::disk::Room { bytes: 1 << 30, inodes: 1000 },
    spill_bytes: 100,
    result_bytes: 100,
};

fn report(summary: Summary) -> End {
    End::Reported(Report { summary, result_json: String::new(), variables_json: String::new() })
}

fn killed_by(signal: Signal) -> End {
    End::Died(Some(Exit::Signal(signal as i32)))
}

fn verdict(end: End, observed: &Observed) -> (Status, Cause, Outcome) {
    let finished = of(end, observed, &ALLOWANCE, "");
    let failure = finished.failure.clone().unwrap_or_default();
    (finished.status(), failure.cause(), failure.outcome())
}

fn using(cpu_seconds: u64, peak_rss_bytes: u64) -> Observed {
    let usage = Usage { cpu: Duration::from_secs(cpu_seconds), peak_rss_bytes };
    Observed { usage, preloaded_bytes: 5000, ..Observed::default() }
}

#[test]
fn a_timeout_running_out_of_memory_and_a_crash_are_told_apart() {
    let limit = |cause| (Status::ResourceLimit, cause, Outcome::Interrupted);
    assert_eq!(verdict(End::TimedOut, &using(0, 5000)), limit(Cause::Timeout));
    assert_eq!(verdict(killed_by(Signal::SIGKILL), &using(22, 5000)), limit(Cause::CpuLimit));
    assert_eq!(verdict(killed_by(Signal::SIGABRT), &using(0, 5950)), limit(Cause::MemoryLimit));
    let crash = (Status::UserError, Cause::Crash, Outcome::Interrupted);
    assert_eq!(verdict(killed_by(Signal::SIGABRT), &using(0, 5100)), crash);
}

#[test]
fn a_permission_error_is_a_refusal_only_if_the_executor_refused_something() {
    let raised = || report(Summary { ending: Ending::Raised, errno: Some(Errno::EPERM as i32), ..Summary::default() });
    assert_eq!(verdict(raised(), &Observed::default()).0, Status::UserError);
    let observed = Observed {
        refusals: vec![Refusal::new(0, Reason::NewProcess), Refusal::new(1, Reason::NotOffered)],
        ..Observed::default()
    };
    assert_eq!(verdict(raised(), &observed), (Status::PolicyDenied, Cause::SandboxRefused, Outcome::Raised));
}

fn guarded(ending: Ending, died_of_guard: bool, count: usize, words: &str) -> Finished {
    let violation =
        |_| Violation { rule: Rule::FsProbe, reason: words.into(), advice: words.into(), line: 2, text: words.into() };
    let summary =
        Summary { ending, died_of_guard, violations: (0..count).map(violation).collect(), ..Summary::default() };
    of(report(summary), &Observed::default(), &ALLOWANCE, "")
}

#[test]
fn a_guard_denies_a_run_only_if_the_code_died_of_it() {
    let seen = |it: Finished| (it.status(), it.guard_violations.len(), it.warnings.len());
    assert_eq!(seen(guarded(Ending::Raised, true, 2, "no")), (Status::PolicyDenied, 2, 0));
    assert_eq!(seen(guarded(Ending::Raised, false, 1, "no")), (Status::UserError, 1, 1));
    assert_eq!(seen(guarded(Ending::Completed, true, 1, "no")), (Status::Succeeded, 1, 1));
    assert_eq!(seen(guarded(Ending::Raised, true, 0, "no")), (Status::UserError, 0, 0));
}

#[test]
fn forged_violations_are_cut_to_size() {
    let violations = guarded(Ending::Raised, true, 100, &"€".repeat(1000)).guard_violations;
    assert_eq!((violations.len(), violations[0].reason.len()), (16, 1023));
}

#[test]
fn a_result_that_is_too_large_says_that_the_code_completed() {
    let summary = Summary { ending: Ending::ExportFailed, limit: Some(Limit::ResultSize), ..Summary::default() };
    let expected = (Status::ResourceLimit, Cause::ResultSizeLimit, Outcome::Completed);
    assert_eq!(verdict(report(summary), &Observed::default()), expected);
}

#[test]
fn a_death_that_nobody_saw_has_an_unknown_outcome() {
    let expected = (Status::InternalError, Cause::Infrastructure, Outcome::Unknown);
    assert_eq!(verdict(End::Died(None), &Observed::default()), expected);
}

#[test]
fn warnings_begin_at_four_fifths_of_a_limit_and_do_not_count_the_preloaded_libraries() {
    let codes = |seconds, peak| {
        let observed = Observed { wall: Duration::from_secs(seconds), ..using(0, peak) };
        let warnings = of(report(Summary::default()), &observed, &ALLOWANCE, "").warnings;
        warnings.into_iter().map(|warning| warning.code).collect::<Vec<_>>()
    };
    assert!(codes(7, 5799).is_empty());
    assert_eq!(codes(8, 5800), ["near_timeout", "near_memory_limit"]);
}

#[test]
fn a_limit_that_the_host_holds_lower_is_reported_as_it_was_applied() {
    let observed = Observed { shortfalls: vec![Shortfall { name: "tasks", applied: 9 }], ..Observed::default() };
    let metrics = of(End::TimedOut, &observed, &ALLOWANCE, "").metrics.unwrap();
    assert_eq!(metrics.applied_limits["tasks"], 9);
    assert_eq!(metrics.skipped_limits.keys().collect::<Vec<_>>(), ["tasks"]);
}

#[test]
fn a_check_has_the_reapers_exit_code_only_if_its_script_chose_it() {
    let (calm, one) = (Observed::default(), Some(Exit::Code(1)));
    let ended = |ending| Summary { ending, exit_code: 1, ..Summary::default() };
    let code = |end, exit, observed: &Observed| {
        let finished = of_check(end, exit, observed, &ALLOWANCE);
        assert!(finished.exit_code.is_some() || finished.failure.is_some());
        finished.exit_code
    };
    assert_eq!(code(report(Summary::default()), Some(Exit::Code(0)), &calm), Some(0));
    assert_eq!(code(report(ended(Ending::Exited)), one, &calm), Some(1));
    assert_eq!(code(report(ended(Ending::Raised)), one, &calm), Some(1));

    for exit in [None, Some(Exit::Code(0)), Some(Exit::Signal(1))] {
        assert_eq!(code(report(ended(Ending::Exited)), exit, &calm), None, "{exit:?}");
    }
    let (reason, advice, text) = Default::default();
    let violations = vec![Violation { rule: Rule::DynamicCodeExecution, reason, advice, line: 1, text }];
    let ends = [
        report(Summary::default()),
        report(ended(Ending::Syntax)),
        report(ended(Ending::Unprepared)),
        report(Summary { limit: Some(Limit::Memory), ..ended(Ending::Raised) }),
        report(Summary { violations, ..ended(Ending::Exited) }),
        report(Summary { inconclusive: Some("of a reason".into()), ..ended(Ending::Raised) }),
        End::Died(one),
        End::Garbled(String::new()),
        End::TimedOut,
        End::Killed(Breach::Memory),
        End::Stopped(Stop::Cancelled),
    ];
    for (index, end) in ends.into_iter().enumerate() {
        assert_eq!(code(end, one, &calm), None, "{index}");
    }
    let full = Observed { full_before: Some(Full::Quota), ..Observed::default() };
    assert_eq!(code(report(ended(Ending::Exited)), one, &full), None);
}
