//! What is wrong with a log, in bounded room.

use coilpen_proto::v1;

const MOST_SHOWN: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    EntryEdited,
    /// With the number of the seal that covers it.
    EntryMissing(i64),
    EntryInserted,
    EntryMoved,
    /// With the record's kind and id.
    RecordEdited(String),
    /// With the cause.
    SealForged(String),
    SealMissing,
    ChainBroken,
    HeadMismatch(&'static str),
}

impl Fault {
    fn describe(&self) -> (&'static str, &'static str, String) {
        match self {
            Self::EntryEdited => ("ENTRY_EDITED", "entry", "changed since it was sealed".into()),
            Self::EntryMissing(seal) => ("ENTRY_MISSING", "entry", format!("missing, though seal {seal} covers it")),
            Self::EntryInserted => ("ENTRY_INSERTED", "entry", "no good seal has a place for it here".into()),
            Self::EntryMoved => ("ENTRY_MOVED", "entry", "another entry has been moved to its place".into()),
            Self::RecordEdited(record) => ("RECORD_EDITED", "entry", format!("the {record} has been changed since")),
            Self::SealForged(cause) => ("SEAL_FORGED", "seal", cause.clone()),
            Self::SealMissing => ("SEAL_MISSING", "seal", "missing, and retention has not signed for that".into()),
            Self::ChainBroken => ("CHAIN_BROKEN", "seal", "it was not made after the seal before it".into()),
            Self::HeadMismatch(how) => ("HEAD_MISMATCH", "seal", format!("it is the pinned head, {how}")),
        }
    }
}

#[derive(Default)]
pub(super) struct Findings {
    found: Vec<(Fault, i64, i64)>,
    overflowed: bool,
}

impl Findings {
    pub(super) fn add(&mut self, fault: Fault, first: i64, last: i64) {
        let has_room = self.found.len() < MOST_SHOWN;
        match self.found.last_mut() {
            _ if first > last => {}
            Some((same, _, end)) if *same == fault && end.checked_add(1) == Some(first) => *end = last,
            _ if has_room => self.found.push((fault, first, last)),
            _ => self.overflowed = true,
        }
    }

    /// The problems, and whether there are none. What is missing from before the seal `first_kept` is none.
    pub(super) fn conclude(self, first_kept: i64) -> (Vec<v1::AuditProblem>, bool) {
        let problems = self.found.into_iter().filter_map(|(fault, first, last)| {
            let first = match fault {
                Fault::EntryMissing(seal) if seal < first_kept => return None,
                Fault::SealMissing if last < first_kept => return None,
                Fault::SealMissing => first.max(first_kept),
                _ => first,
            };
            let (reason, noun, what) = fault.describe();
            let until = if first == last { String::new() } else { format!(" to {noun} {last}") };
            let message = format!("{noun} {first}{until}: {what}");
            Some(v1::AuditProblem { reason: reason.into(), first, last, message })
        });
        let problems: Vec<_> = problems.collect();
        let is_intact = problems.is_empty() && !self.overflowed;
        (problems, is_intact)
    }
}
