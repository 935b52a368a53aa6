//! Turns Ruff's tokens into rustpython-parser's.
//!
//! This alone settles every difference between the lexers: tabs after spaces, letters from recent versions of Unicode,
//! and soft keywords, which Ruff has told from names by parsing where rustpython-parser guesses.

use ruff_python_ast::token::{Token, TokenKind};
use ruff_text_size::Ranged;
use rustpython_parser::{
    Tok,
    lexer::{Lexer, Spanned},
    text_size::TextRange,
};

use super::{rewrite::Edit, unscannable};
use crate::parse::{Failure, LONGEST_INTEGER};

pub fn translate(text: &str, tokens: &[Token], edits: Vec<Edit>) -> Result<Vec<Spanned>, Failure> {
    let mut output = Vec::with_capacity(tokens.len());
    let mut edits = edits.into_iter().peekable();
    let mut replaced_until = 0.into();
    for token in tokens {
        // These may share an offset with the statement that follows them, and come before any edit to it.
        if !matches!(token.kind(), TokenKind::Indent | TokenKind::Dedent) {
            while let Some(edit) = edits.next_if(|edit| edit.range.start() <= token.start()) {
                replaced_until = edit.range.end().max(replaced_until);
                output.extend(edit.tokens);
            }
            if token.start() < replaced_until || token.kind().is_trivia() {
                continue;
            }
        }
        let translated = translate_one(token.kind(), &text[token.range()]);
        let translated = translated.ok_or_else(|| unscannable(token.start().into(), token.kind()))?;
        output.push((translated, translate_range(token.range())));
    }
    Ok(output)
}

pub fn translate_range(range: ruff_text_size::TextRange) -> TextRange {
    TextRange::new(range.start().to_u32().into(), range.end().to_u32().into())
}

fn translate_one(kind: TokenKind, text: &str) -> Option<Tok> {
    Some(match kind {
        TokenKind::Name => Tok::Name { name: text.to_owned() },
        TokenKind::Int if text.len() > LONGEST_INTEGER => Tok::Int { value: 0.into() },
        TokenKind::Newline => Tok::Newline,
        TokenKind::Indent => Tok::Indent,
        TokenKind::Dedent => Tok::Dedent,
        TokenKind::Rpar => Tok::Rpar,
        TokenKind::Rsqb => Tok::Rsqb,
        TokenKind::Rbrace => Tok::Rbrace,
        // All the others mean the same out of context.
        _ => Lexer::new(text.chars(), 0.into()).next()?.ok()?.0,
    })
}
