//! Fits a tool's payload into a budget. It knows nothing of executions or storage, so it serves any tool.
//!
//! The payload is never decoded into values: what is kept of it is kept byte for byte. `outline` finds its lists in one
//! pass, `plan` decides how much of each stays, and `shrink` writes that out. `envelope` takes whatever they cannot.

mod envelope;
mod outline;
mod plan;
mod record;
mod shrink;
#[cfg(test)]
mod tests;
mod walk;

use std::borrow::Cow;

/// How much a tool may say.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The most bytes of UTF-8.
    pub bytes: usize,
    /// The family of tools that the budget is for, which `truncation_info` reports.
    pub bucket: &'static str,
}

/// What came of saving the whole payload.
#[derive(Clone, Copy, Debug)]
pub enum Spill<'a> {
    /// It is at this path in the `apps` repository.
    Saved(&'a str),
    /// There is no copy.
    Failed,
}

/// The payload itself if it fits, and otherwise a JSON object that does.
///
/// An envelope with nothing in it takes about 1,100 bytes and three times the spill's path. Less cannot be honoured.
pub fn govern<'a>(payload: &'a str, budget: Budget, spill: Spill) -> Cow<'a, str> {
    if payload.len() <= budget.bytes {
        return Cow::Borrowed(payload);
    }
    let shrunk = shrink::shrink(payload, budget.bytes, spill);
    Cow::Owned(shrunk.unwrap_or_else(|basis| envelope::wrap(payload, budget, spill, basis)))
}
