//! Shortens an object's lists in place, and says which.

use std::cmp::Reverse;

use serde_json::Value;

use super::{
    Spill,
    outline::Outline,
    plan::{Cut, Planner},
    record::{Basis, Record, digits, escaped, stating_its_length},
    walk::Walk,
};

/// A cut list, as it is reported.
#[derive(Default)]
struct Shortened {
    /// Each step as JSON.
    path: Vec<String>,
    kept: usize,
    total: usize,
}

impl Shortened {
    /// For `truncated_keys`.
    fn entry(&self) -> String {
        format!(r#"{{"path":[{}],"kept":{},"total":{}}}"#, self.path.join(","), self.kept, self.total)
    }

    /// For `next.why`. A key is already escaped, and its path takes as many bytes here as in an entry.
    fn mention(&self) -> String {
        let single_quoted = |step: &String| match step.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(key) => format!("'{key}'"),
            None => step.clone(),
        };
        let path: Vec<_> = self.path.iter().map(single_quoted).collect();
        format!("[{}] kept {} of {}; ", path.join(","), self.kept, self.total)
    }
}

pub(super) fn shrink(payload: &str, budget: usize, spill: Spill) -> Result<String, Basis> {
    let outline = Outline::of(payload)?;
    let record = Record { basis: Basis::ListsShortened, bytes_before: payload.len(), spill };
    let amends = usize::from(outline.why.is_some());

    // An entry is counted with a comma after it, which the last one does without.
    let fixed = record.member("", budget).len() - 1 + amends * amendment("", spill).len();
    let blank = Shortened::default();
    let blank_bytes = blank.entry().len() + 1 + amends * blank.mention().len();
    let report_bytes = |cut: &Cut| {
        let beyond_blank = (cut.path_bytes - 1) + (digits(cut.kept) - 1) + (digits(cut.total) - 1);
        blank_bytes + (1 + amends) * beyond_blank
    };
    let planner = Planner { payload, outline: &outline, report_bytes: &report_bytes };
    let mut cuts = budget.checked_sub(fixed).and_then(|room| planner.cuts(room)).ok_or(Basis::ObjectIrreducible)?;
    cuts.sort_unstable_by_key(|cut| cut.from);

    let (mut object, mut lists) = apply(payload, &cuts);
    lists.sort_by_key(|list| Reverse(list.total));
    if let Some(why) = outline.why {
        let removed: usize = cuts.iter().filter(|cut| cut.to < why).map(|cut| cut.to - cut.from).sum();
        object.insert_str(why - removed, &amendment(&lists.iter().map(Shortened::mention).collect::<String>(), spill));
    }
    let entries = lists.iter().map(Shortened::entry).collect::<Vec<_>>().join(",");
    let (members, closing) = object.split_at(object.trim_ascii_end().len() - 1);
    Ok(stating_its_length(budget, |bytes_after| format!("{members}{}{closing}", record.member(&entries, bytes_after))))
}

/// Removes what the cuts leave out, and finds their paths in the little that remains.
fn apply(payload: &str, cuts: &[Cut]) -> (String, Vec<Shortened>) {
    let (mut object, mut copied, mut brackets) = (String::new(), 0, Vec::new());
    for cut in cuts {
        object.push_str(&payload[copied..cut.from]);
        brackets.push(object.len());
        copied = cut.to;
    }
    object.push_str(&payload[copied..]);

    let mut walk = Walk::new(&object);
    let lists = cuts.iter().zip(brackets).map(|(cut, bracket)| {
        walk.find(|(_, span)| span.start == bracket);
        Shortened { path: walk.path(), kept: cut.kept, total: cut.total }
    });
    let lists = lists.collect();
    (object, lists)
}

/// What goes in front of the tool's own sentence.
fn amendment(mentions: &str, spill: Spill) -> String {
    let way = match spill {
        Spill::Saved(path) => format!(
            "read the whole with file(action=\"read\", file_path={}, repo_id=\"apps\", start_byte=0, max_bytes=N).",
            Value::from(path)
        ),
        Spill::Failed => "no copy was saved, so narrow the call to see the rest.".to_owned(),
    };
    format!("Lists were shortened to fit: {mentions}{} ", escaped(&way))
}
