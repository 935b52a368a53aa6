//! Turns source into rustpython-parser's tree, whatever its version of Python and however hostile it is.

mod depth;
mod fallback;

use rustpython_parser::{
    Mode, Parse, Tok,
    ast::{Stmt, Suite},
    lexer,
};

use self::depth::{Gauge, Shape};
pub use self::depth::{Limit, descend};
use crate::source::Source;

/// rustpython-parser reads an f-string's fields out of the gauge's sight, so their depth is bounded only by the
/// string's length. A longer one is left to the fallback.
const LONGEST_F_STRING: usize = 2000;
/// It also converts integers in quadratic time.
const LONGEST_INTEGER: usize = 5000;

/// Stack for the parser's own frames, which are large in a debug build.
const BASE_STACK: usize = 768 << 10;
/// Stack for dropping one level of a tree.
const STACK_PER_LEVEL: usize = 1 << 10;

pub struct Failure {
    pub offset: usize,
    pub cause: Cause,
}

pub enum Cause {
    Syntax(String),
    Nul,
    ByteOrderMark,
    Limit(Limit),
    /// One parser accepts it and the other cannot be made to.
    Unscannable(String),
}

/// Lends the tree to `inspect`. It cannot be returned, because dropping it recurses and needs the stack set up here.
pub fn with_tree(source: &Source, inspect: impl FnOnce(&[Stmt])) -> Result<(), Failure> {
    let text = source.text();
    if text.len() > depth::MOST_BYTES {
        return Err(Failure { offset: depth::MOST_BYTES, cause: Cause::Limit(Limit::Size) });
    }
    if let Some(offset) = text.find('\0') {
        return Err(Failure { offset, cause: Cause::Nul });
    }
    // Both parsers would skip it, but CPython does so only in bytes, and the code is compiled as text.
    if text.starts_with('\u{feff}') {
        return Err(Failure { offset: 0, cause: Cause::ByteOrderMark });
    }
    // Every level takes at least a byte, so short source fits the stack that the thread already has.
    let stack = BASE_STACK + text.len().min(depth::MOST_OPERATIONS + LONGEST_F_STRING) * STACK_PER_LEVEL;
    stacker::maybe_grow(stack, stack, || {
        inspect(&parse_directly(text)?.map_or_else(|| fallback::parse(source), Ok)?);
        Ok(())
    })
}

/// The tree, or `None` if the fallback must decide.
fn parse_directly(text: &str) -> Result<Option<Suite>, Failure> {
    if text.as_bytes().split(|byte| !matches!(byte, b'0'..=b'9' | b'_')).any(|digits| digits.len() > LONGEST_INTEGER) {
        return Ok(None);
    }
    let mut gauge = Gauge::default();
    let mut too_deep = None;
    let mut has_long_f_string = false;
    let tokens = lexer::lex(text, Mode::Module).take_while(|token| {
        let Ok((token, range)) = token else { return true };
        if let Err(limit) = gauge.feed(shape(token)) {
            too_deep.get_or_insert(Failure { offset: range.start().into(), cause: Cause::Limit(limit) });
        }
        has_long_f_string |=
            matches!(token, Tok::String { value, kind, .. } if kind.is_any_fstring() && value.len() > LONGEST_F_STRING);
        too_deep.is_none() && !has_long_f_string
    });
    let tree = Suite::parse_tokens(tokens, "");
    too_deep.map_or_else(|| Ok(tree.ok().filter(|_| !has_long_f_string)), Err)
}

fn shape(token: &Tok) -> Shape {
    use Tok::*;
    match token {
        Lpar => Shape::Open('('),
        Lsqb => Shape::Open('['),
        Lbrace => Shape::Open('{'),
        Rpar => Shape::Close('('),
        Rsqb => Shape::Close('['),
        Rbrace => Shape::Close('{'),
        Indent => Shape::Indent,
        Dedent => Shape::Dedent,
        Newline | Semi => Shape::EndOfStatement,
        Comma => Shape::Comma,
        Colon => Shape::Colon,
        Lambda => Shape::Lambda,
        If => Shape::If,
        Elif => Shape::Elif,
        Dot | Plus | Minus | Star | Slash | DoubleSlash | DoubleStar | Percent | At | Amper | Vbar | CircumFlex
        | Tilde | LeftShift | RightShift | Not | Await | Yield => Shape::Operator,
        _ => Shape::Flat,
    }
}
