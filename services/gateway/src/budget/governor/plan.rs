//! Decides how many elements of each list stay.
//!
//! It starts with every list empty, and gives one element at a time to whichever list has kept the fewest, until no
//! list's next element fits. That ends where cutting the longest lists first would, but reads only what is kept and one
//! more element of each list. An element arrives with its own lists empty, and they then take their turns too.
//!
//! Reporting a cut takes room, so a list whose remainder is no longer than its report keeps all of it.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    outline::{List, Outline},
    walk::{Token, token_at},
};

/// A list that lacks some of its elements.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cut {
    /// It comes first, since it decides whose turn it is.
    pub(super) kept: usize,
    /// Where the missing text starts.
    pub(super) from: usize,
    /// The list's closing bracket.
    pub(super) to: usize,
    pub(super) total: usize,
    pub(super) path_bytes: usize,
}

impl From<List> for Cut {
    fn from(List { start, end, total, path_bytes }: List) -> Self {
        Self { kept: 0, from: start as usize, to: end as usize, total: total as usize, path_bytes: path_bytes as usize }
    }
}

pub(super) struct Planner<'a> {
    pub(super) payload: &'a str,
    pub(super) outline: &'a Outline,
    /// The bytes that it takes to report a cut.
    pub(super) report_bytes: &'a dyn Fn(&Cut) -> usize,
}

impl Planner<'_> {
    /// The cuts with which the payload and their reports take at most `room` bytes, if there are such.
    pub(super) fn cuts(&self, room: usize) -> Option<Vec<Cut>> {
        let mut opened = Vec::new();
        let (least, end) = self.least_of_value(0, room, &mut opened)?;
        let mut room = room.checked_sub(least + self.payload.len() - end)?;
        let mut growing: BinaryHeap<_> = opened.drain(..).map(Reverse).collect();
        let mut full = Vec::new();
        while let Some(Reverse(cut)) = growing.pop() {
            match self.grow(cut, room + (self.report_bytes)(&cut), &mut opened) {
                Some(left) => {
                    room = left;
                    growing.extend(opened.iter().copied().map(Reverse));
                }
                None => full.push(cut),
            }
            opened.clear();
        }
        Some(full)
    }

    /// Gives a list its next element, if that fits, and returns the room that is left.
    fn grow(&self, cut: Cut, room: usize, opened: &mut Vec<Cut>) -> Option<usize> {
        let (element, from) = self.least_of_value(cut.from, room, opened)?;
        room.checked_sub(element + self.least_of_remainder(Cut { kept: cut.kept + 1, from, ..cut }, opened))
    }

    /// The fewest bytes for the value after `from`, and where it ends. It gives up once they exceed `room`.
    fn least_of_value(&self, from: usize, room: usize, opened: &mut Vec<Cut>) -> Option<(usize, usize)> {
        let (mut bytes, mut at, mut depth) = (0, from, 0);
        while bytes <= room {
            let (token, span) = token_at(self.payload, at)?;
            bytes += span.end - at;
            at = span.end;
            match token {
                Token::OpenObject | Token::OpenList => depth += 1,
                Token::CloseObject | Token::CloseList => depth -= 1,
                Token::Key | Token::String | Token::Literal => {}
            }
            if token == Token::OpenList
                && let Some(cut) = self.outline.list_starting_at(at).map(Cut::from)
            {
                bytes += self.least_of_remainder(cut, opened);
                at = cut.to;
            }
            if depth == 0 {
                return Some((bytes, at));
            }
        }
        None
    }

    /// The fewer bytes of keeping the rest of a list and of reporting it as cut. A cut is added to `opened`.
    fn least_of_remainder(&self, cut: Cut, opened: &mut Vec<Cut>) -> usize {
        let (remainder, report) = (cut.to - cut.from, (self.report_bytes)(&cut));
        if cut.kept == cut.total || remainder <= report {
            return remainder;
        }
        opened.push(cut);
        report
    }
}
