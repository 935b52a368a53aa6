//! Looks back from a term to those that flow into it, for what a merged value no longer tells apart.

use std::collections::HashSet;

use super::Evaluator;
use crate::resolver::{
    location::Reach,
    meanings::Meaning,
    terms::{Term, TermId},
    value::Value,
};

/// A search gives up after this many terms, which keeps the time linear.
const MOST_STEPS: usize = 256;

impl<'a> Evaluator<'a, '_> {
    /// What a dict holds under a literal key, if the source shows that.
    pub(super) fn entry(&self, dict: TermId, key: Option<TermId>) -> Option<Value<'a>> {
        let entries = self.entries(dict, self.text(key)?, &mut { MOST_STEPS })?;
        // A dict can change unseen, as by `update`, so one entry is too little to refuse a path on.
        self.any_of(&entries).filter(|entry| !matches!(entry.location.reach(), Reach::Outside | Reach::HostInternals))
    }

    fn entries(&self, dict: TermId, key: &str, steps: &mut usize) -> Option<Vec<TermId>> {
        let (mut pending, mut seen, mut found) = (vec![dict], HashSet::new(), Vec::new());
        while let Some(term) = pending.pop() {
            if !seen.insert(term) {
                continue;
            }
            *steps = steps.checked_sub(1)?;
            match &self.terms[term] {
                Term::Either(terms) => pending.extend(terms),
                Term::Dict(dict) => found.extend(dict.by_key.get(key)),
                Term::Call(call) if self.meaning(call.callee) == Some(Meaning::Dict) => {
                    *steps = steps.checked_sub(call.keywords.len())?;
                    found.push(call.keyword(key)?);
                }
                Term::Grown { collection, key: stored, item } => match self.text(Some(*stored)) {
                    Some(stored) if stored == key => found.push(*item),
                    Some(_) => pending.push(*collection),
                    None => return None,
                },
                Term::Subscript(outer, name) => pending.extend(self.entries(*outer, self.text(Some(*name))?, steps)?),
                _ => return None,
            }
        }
        Some(found)
    }

    /// The strings that an argument may be, if all of them are written out.
    pub fn literals(&self, argument: Option<TermId>) -> Option<Vec<&'a str>> {
        if let Some(text) = self.text(argument) {
            return Some(vec![text]);
        }
        let (mut pending, mut seen, mut found) = (vec![argument?], HashSet::new(), Vec::new());
        while let Some(term) = pending.pop() {
            if !seen.insert(term) {
                continue;
            }
            let room = MOST_STEPS.checked_sub(seen.len() + pending.len())?;
            match &self.terms[term] {
                Term::Either(terms) => pending.extend(terms),
                Term::Item(collection) | Term::Slice(collection) if self.value(*collection)?.is_collection() => {
                    pending.push(*collection);
                }
                Term::Sequence(items) | Term::Collection(items) if items.len() <= room => pending.extend(items),
                Term::Dict(dict) if dict.items.len() <= room => pending.extend(&dict.items),
                Term::Grown { collection, item, .. } => pending.extend([collection, item]),
                _ => found.push(self.value(term)?.text?),
            }
        }
        Some(found)
    }
}
