//! Bounds a tree's depth from its tokens, before any of it is built.
//!
//! Checking the finished tree would be too late: a parser that meets an error drops what it has, recursively.

use std::fmt;

pub const MOST_BYTES: usize = 8 << 20;
/// CPython gives up at about 3,000 operations, or 10,000 from 3.13.
pub const MOST_OPERATIONS: usize = 30_000;
/// CPython allows 200 brackets within 100 blocks.
const MOST_NESTING: usize = 500;

#[derive(Clone, Copy)]
pub enum Limit {
    Size,
    Operations,
    Nesting,
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size => write!(formatter, "more than {} MiB of text", MOST_BYTES >> 20),
            Self::Operations => write!(formatter, "more than {MOST_OPERATIONS} operations or branches in one chain"),
            Self::Nesting => write!(formatter, "more than {MOST_NESTING} levels of brackets and blocks"),
        }
    }
}

/// What a token does to depth.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Open(char),
    /// Holds the opening bracket that it matches.
    Close(char),
    Indent,
    Dedent,
    EndOfStatement,
    Comma,
    Colon,
    Lambda,
    If,
    Elif,
    /// Can be repeated to make a tree deeper.
    Operator,
    /// Cannot. `and`, `or` and comparisons are among these, since a run of them is one node.
    Flat,
}

/// A bracket, a block, or the module. It holds items: the parts between commas, or statements.
#[derive(Default)]
struct Level {
    bracket: Option<char>,
    /// The operations that enclose this level.
    outer: usize,
    /// Each `elif` is a child of the branch before it.
    branches: usize,
    /// The operations in the current item.
    chain: usize,
    /// The deepest bracket that has closed in the current item. All of the chain may end up above it.
    inner: usize,
    /// The deepest item so far.
    deepest: usize,
    /// Lambdas still in their parameters, where a comma does not end the item.
    lambdas: usize,
}

impl Level {
    fn end_item(&mut self) {
        self.deepest = self.deepest.max(self.chain + self.inner);
        (self.chain, self.inner, self.lambdas) = (0, 0, 0);
    }
}

#[derive(Default)]
pub struct Gauge {
    enclosing: Vec<Level>,
    level: Level,
    is_within_statement: bool,
}

impl Gauge {
    pub fn feed(&mut self, shape: Shape) -> Result<(), Limit> {
        let level = &mut self.level;
        match shape {
            Shape::Open(bracket) => {
                level.chain += 1;
                self.open(Some(bracket));
            }
            Shape::Indent => self.open(None),
            Shape::Close(bracket) => self.close(Some(bracket)),
            Shape::Dedent => self.close(None),
            Shape::Comma if level.lambdas > 0 => {}
            Shape::Comma | Shape::EndOfStatement => level.end_item(),
            Shape::Colon => level.lambdas = level.lambdas.saturating_sub(1),
            Shape::Lambda => {
                level.lambdas += 1;
                level.chain += 1;
            }
            Shape::If if !self.is_within_statement => level.branches = 0,
            Shape::If | Shape::Operator => level.chain += 1,
            Shape::Elif => level.branches += 1,
            Shape::Flat => {}
        }
        self.is_within_statement = !matches!(shape, Shape::EndOfStatement | Shape::Indent | Shape::Dedent);

        let Level { outer, branches, chain, inner, .. } = self.level;
        if self.enclosing.len() > MOST_NESTING {
            Err(Limit::Nesting)
        } else if outer + branches + chain + inner > MOST_OPERATIONS {
            Err(Limit::Operations)
        } else {
            Ok(())
        }
    }

    fn open(&mut self, bracket: Option<char>) {
        let outer = self.level.outer + self.level.branches + self.level.chain;
        self.enclosing.push(std::mem::replace(&mut self.level, Level { bracket, outer, ..Level::default() }));
    }

    /// The wrong bracket closes nothing, since a parser that recovers from errors may skip it and go deeper.
    fn close(&mut self, bracket: Option<char>) {
        if self.level.bracket == bracket
            && let Some(parent) = self.enclosing.pop()
        {
            let mut closed = std::mem::replace(&mut self.level, parent);
            if bracket.is_some() {
                closed.end_item();
                self.level.inner = self.level.inner.max(closed.deepest);
            }
        }
    }
}

/// Runs one step of a recursive walk, on a new stretch of stack if this one is nearly spent.
pub fn descend<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, step)
}
