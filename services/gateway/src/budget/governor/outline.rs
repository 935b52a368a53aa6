//! One pass over a payload, which finds the lists that could be shortened and any reason not to try.

use std::{borrow::Cow, collections::HashSet};

use serde::de::IgnoredAny;

use super::{
    record::{self, Basis},
    walk::{Token, Walk, token_at},
};

/// Ten times what a run can return. It bounds the walk's memory.
const MAX_DEPTH: usize = 10_000;
/// Reporting a list takes more than its path and this, so cutting a shorter one gains nothing.
const NOT_WORTH_CUTTING_BYTES: usize = 24;
/// So few keys are compared sooner than they are hashed.
const FEW_KEYS: usize = 16;

/// Its fields are narrow because a payload can have millions.
#[derive(Clone, Copy, Default)]
pub(super) struct List {
    /// Just after the opening bracket.
    pub(super) start: u32,
    /// At the closing bracket.
    pub(super) end: u32,
    pub(super) total: u32,
    pub(super) path_bytes: u32,
}

pub(super) struct Outline {
    /// In order of `start`. None lies within the top-level `next`.
    pub(super) lists: Vec<List>,
    /// Where the text of `next.why` starts, if `next` is a call shape.
    pub(super) why: Option<usize>,
}

impl Outline {
    pub(super) fn of(payload: &str) -> Result<Self, Basis> {
        if !payload.trim_ascii_start().starts_with('{') {
            return Err(Basis::NotAnObject);
        }
        if u32::try_from(payload.len()).is_err() || serde_json::from_str::<IgnoredAny>(payload).is_err() {
            return Err(Basis::StructureUnwalkable);
        }

        let (mut lists, mut open_lists, mut keys) = (Vec::<List>::new(), Vec::new(), Vec::new());
        let (mut in_next, mut has_verb, mut why) = (false, false, None);
        let mut walk = Walk::new(payload);
        while let Some((token, span)) = walk.next() {
            match token {
                _ if walk.depth() > MAX_DEPTH => return Err(Basis::StructureUnwalkable),
                Token::Key => {
                    let key = decoded(&payload[span.clone()]);
                    match (walk.depth(), &*key) {
                        (1, record::KEY) => return Err(Basis::RecordKeyInUse),
                        (1, key) => in_next = key == "next",
                        (2, "verb") if in_next => has_verb = true,
                        (2, "why") if in_next => why = text_after(payload, span.end),
                        _ => {}
                    }
                    keys.push(key);
                }
                Token::CloseObject => {
                    let first = keys.len() - walk.closed.values;
                    if has_repeats(&keys[first..]) {
                        return Err(Basis::SerializedKeyCollision);
                    }
                    keys.truncate(first);
                }
                Token::OpenList if !in_next => {
                    open_lists.push(lists.len());
                    lists.push(List { start: span.end as u32, ..List::default() });
                }
                Token::CloseList => {
                    let Some(index) = open_lists.pop() else { continue };
                    let (start, total, path_bytes) = (lists[index].start, walk.closed.values, walk.closed.path_bytes);
                    if total == 0 || span.start - start as usize <= path_bytes + NOT_WORTH_CUTTING_BYTES {
                        lists.truncate(index);
                    } else {
                        let (end, total, path_bytes) = (span.start as u32, total as u32, path_bytes as u32);
                        lists[index] = List { start, end, total, path_bytes };
                    }
                }
                _ => {}
            }
        }
        Ok(Self { lists, why: why.filter(|_| has_verb) })
    }

    pub(super) fn list_starting_at(&self, start: usize) -> Option<List> {
        let index = self.lists.binary_search_by_key(&start, |list| list.start as usize).ok()?;
        Some(self.lists[index])
    }
}

/// A key with half of a surrogate pair has no decoded form, and stands for itself.
fn decoded(quoted: &str) -> Cow<'_, str> {
    let unescaped = quoted.contains('\\').then(|| serde_json::from_str(quoted).ok()).flatten();
    unescaped.map_or(Cow::Borrowed(&quoted[1..quoted.len() - 1]), Cow::Owned)
}

fn text_after(payload: &str, key_end: usize) -> Option<usize> {
    token_at(payload, key_end).and_then(|(token, span)| (token == Token::String).then_some(span.start + 1))
}

fn has_repeats(keys: &[Cow<str>]) -> bool {
    if keys.len() <= FEW_KEYS {
        return (1..keys.len()).any(|index| keys[..index].contains(&keys[index]));
    }
    keys.iter().collect::<HashSet<_>>().len() < keys.len()
}
