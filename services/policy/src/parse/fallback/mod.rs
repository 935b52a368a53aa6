//! Decides about source that rustpython-parser rejects, with Ruff's parser, which knows Python 3.14.
//!
//! Either Ruff gives the syntax error, or its tokens are handed to rustpython-parser with the newer constructs spelled
//! in an older way. Tokens keep their offsets, so the tree points into the source as it was sent. Nothing made here is
//! ever run.

mod mask;
mod rewrite;
mod tokens;

use ruff_python_ast::{
    ModModule, PySourceType, PythonVersion,
    token::{Token, TokenKind},
};
use ruff_python_parser::{LexicalErrorType, Mode, ParseErrorType, ParseOptions, Parsed, lexer};
use ruff_text_size::Ranged;
use rustpython_parser::{Parse, ast::Suite};

use super::{
    BASE_STACK, Cause, Failure, Limit,
    depth::{Gauge, Shape},
};
use crate::source::Source;

/// Ruff recovers from errors by reading tokens again in another way, and can then build depth that the gauge did not
/// see. So there is room to drop a level for every byte. Pages that stay untouched cost nothing.
const STACK_PER_BYTE: usize = 192;
/// Each mask costs another parse.
const MOST_MASKS: usize = 32;
const MOST_BYTES_PARSED_AGAIN: usize = 16 << 20;

pub fn parse(source: &Source) -> Result<Suite, Failure> {
    let text = source.text();
    check_depth(text)?;
    let stack = BASE_STACK + text.len() * STACK_PER_BYTE;
    let tokens = stacker::maybe_grow(stack, stack, || {
        let mut parsed = parse_with_ruff(text)?;
        let mut shown = None;
        for _ in 0..(MOST_BYTES_PARSED_AGAIN / text.len().max(1)).clamp(1, MOST_MASKS) {
            let Some(masked) = mask::next(text, shown.as_deref().unwrap_or(text), &parsed) else { break };
            // A mask changes what is string and what is code.
            check_depth(&masked)?;
            parsed = parse_with_ruff(&masked)?;
            shown = Some(masked);
        }
        if let Some(failure) = first_error(&parsed, source) {
            return Err(failure);
        }
        tokens::translate(text, parsed.tokens(), rewrite::edits(text, &parsed))
    })?;
    Suite::parse_tokens(tokens.into_iter().map(Ok), "").map_err(|error| match error.error {
        // These are checks that Ruff leaves until after parsing, such as for a repeated argument.
        rustpython_parser::ParseErrorType::Lexical(reason) => {
            Failure { offset: error.offset.into(), cause: Cause::Syntax(reason.to_string()) }
        }
        other => unscannable(error.offset.into(), other),
    })
}

fn parse_with_ruff(text: &str) -> Result<Parsed<ModModule>, Failure> {
    let options = ParseOptions::from(PySourceType::Python).with_target_version(PythonVersion::PY314);
    let parsed = ruff_python_parser::parse_unchecked(text, options).try_into_module();
    parsed.ok_or_else(|| unscannable(0, "it is not a module"))
}

fn check_depth(text: &str) -> Result<(), Failure> {
    gauge(text).map_err(|limit| Failure { offset: where_too_deep(text), cause: Cause::Limit(limit) })
}

fn unscannable(offset: usize, detail: impl ToString) -> Failure {
    Failure { offset, cause: Cause::Unscannable(detail.to_string()) }
}

fn first_error(parsed: &Parsed<ModModule>, source: &Source) -> Option<Failure> {
    let failure = |offset: usize, reason: String| Some(Failure { offset, cause: Cause::Syntax(reason) });
    let Some(error) = parsed.errors().iter().min_by_key(|error| error.location.start()) else {
        let too_new = parsed.unsupported_syntax_errors().first()?;
        return failure(too_new.range.start().into(), too_new.to_string());
    };
    // The parser only notices a missing bracket on some later line, which is usually innocent.
    let is_lexical = matches!(&error.error, ParseErrorType::Lexical(error) if *error != LexicalErrorType::Eof);
    let offset = error.location.start().into();
    if let Some(bracket) = unclosed_bracket(parsed.tokens(), offset)
        && !is_lexical
        && (source.line_number(bracket.start().into()) < source.line_number(offset) || offset == source.text().len())
    {
        return failure(bracket.start().into(), format!("'{}' was never closed", &source.text()[bracket.range()]));
    }
    failure(offset, error.error.to_string())
}

/// The last bracket before `offset` that nothing closes.
fn unclosed_bracket(tokens: &[Token], offset: usize) -> Option<&Token> {
    let mut open = Vec::new();
    for token in tokens {
        match shape(token.kind()) {
            Shape::Open(_) => open.push(token),
            Shape::Close(_) => drop(open.pop()),
            _ => {}
        }
    }
    open.into_iter().rfind(|token| usize::from(token.start()) < offset)
}

fn gauge(text: &str) -> Result<(), Limit> {
    let (mut lexer, mut gauge) = (lexer::lex(text, Mode::Module), Gauge::default());
    loop {
        match lexer.next_token() {
            TokenKind::EndOfFile => return Ok(()),
            TokenKind::Comment | TokenKind::NonLogicalNewline => {}
            kind => gauge.feed(shape(kind))?,
        }
    }
}

/// Ruff's lexer does not say where a token is, so this bisects for the shortest start of `text` that is too deep.
fn where_too_deep(text: &str) -> usize {
    let (mut fits, mut exceeds) = (0, text.len());
    while exceeds - fits > 1 {
        let middle = fits.midpoint(exceeds);
        match gauge(&text[..text.floor_char_boundary(middle)]) {
            Ok(()) => fits = middle,
            Err(_) => exceeds = middle,
        }
    }
    fits
}

fn shape(kind: TokenKind) -> Shape {
    use TokenKind::*;
    match kind {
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
        // Ruff nests `yield a, yield b, ...` before it complains, so a comma does not end a `yield` either.
        Lambda | Yield => Shape::Lambda,
        If => Shape::If,
        Elif => Shape::Elif,
        Dot | Tilde | Not | Await => Shape::Operator,
        _ if kind.as_binary_operator().is_some() => Shape::Operator,
        _ => Shape::Flat,
    }
}
