//! Hides from Ruff what some version of CPython accepts and Ruff does not.
//!
//! A mask is as long as what it covers. The tree still gets the real words, since tokens take their text from the
//! source.

use std::ops::Range;

use ruff_python_ast::{
    ModModule,
    token::{Token, TokenKind},
};
use ruff_python_parser::{InterpolatedStringErrorType, LexicalErrorType, ParseErrorType, Parsed};
use ruff_text_size::Ranged;

/// A stretch of text, and the word to show there, padded with spaces.
type Mask = (Range<usize>, &'static str);

/// `shown`, which is `source` as masked so far, with more of it masked, unless nothing in `parsed` calls for that.
pub fn next(source: &str, shown: &str, parsed: &Parsed<ModModule>) -> Option<String> {
    // Tokens that follow a broken string cannot be trusted, so such strings are mended first, and one at a time.
    let in_strings = newline_in_format_spec(shown, parsed).into_iter().chain(bare_generator(source, parsed.tokens()));
    let masks = match in_strings.min_by_key(|(range, _)| range.start) {
        Some(mask) => vec![mask],
        None => match_after_semicolon(shown, parsed.tokens()).collect(),
    };
    let mut masked = (!masks.is_empty()).then(|| shown.to_owned())?;
    for (range, word) in masks {
        masked.replace_range(range.clone(), &(word.to_owned() + &" ".repeat(range.len() - word.len())));
    }
    Some(masked)
}

/// Ruff takes the `match` in `a; match = b` for a statement, though none can stand there.
fn match_after_semicolon(text: &str, tokens: &[Token]) -> impl Iterator<Item = Mask> {
    let pairs = tokens.array_windows();
    let found = pairs.filter(|[before, token]| before.kind() == TokenKind::Semi && &text[token.range()] == "match");
    found.map(|[_, token]| (token.range().to_std_range(), "_____"))
}

/// In Python 3.12 and early releases of 3.13, a line may end in the format spec of a single-quoted f-string, if only
/// blanks and comments stand between there and a brace.
fn newline_in_format_spec(text: &str, parsed: &Parsed<ModModule>) -> Option<Mask> {
    let newline = LexicalErrorType::FStringError(InterpolatedStringErrorType::NewlineInFormatSpec);
    let errors = parsed.errors().iter();
    let errors = errors.filter(|error| matches!(&error.error, ParseErrorType::Lexical(error) if *error == newline));
    let start = errors.map(|error| usize::from(error.location.end())).min()?;
    let mut rest = &text[start..];
    loop {
        rest = rest.trim_ascii_start();
        if !rest.starts_with('#') {
            return rest.starts_with(['{', '}']).then_some((start..text.len() - rest.len(), ""));
        }
        rest = rest.split_once('\n')?.1;
    }
}

/// Until Python 3.12 a field was read as if in parentheses, which allows `f"{x for x in y if z}"`. Ruff is shown
/// `f"{x and x in y or z}"`.
fn bare_generator(source: &str, tokens: &[Token]) -> Option<Mask> {
    #[derive(Clone, Copy)]
    enum Within {
        /// The text of an f-string, or a format spec.
        Text,
        Field,
        Generator,
        Bracket,
    }
    let mut open = Vec::new();
    for token in tokens {
        let mask = |word| Some((token.range().to_std_range(), word));
        match (token.kind(), open.last_mut()) {
            (TokenKind::FStringStart, _) => open.push(Within::Text),
            (TokenKind::Lbrace, Some(Within::Text)) => open.push(Within::Field),
            (TokenKind::Lbrace | TokenKind::Lpar | TokenKind::Lsqb, _) => open.push(Within::Bracket),
            (TokenKind::Rbrace | TokenKind::Rpar | TokenKind::Rsqb | TokenKind::FStringEnd, _) => drop(open.pop()),
            (TokenKind::Colon, Some(within @ (Within::Field | Within::Generator))) => *within = Within::Text,
            (TokenKind::And, Some(within @ Within::Field)) if &source[token.range()] == "for" => {
                *within = Within::Generator;
            }
            (TokenKind::For, Some(Within::Field | Within::Generator)) => return mask("and"),
            (TokenKind::If, Some(Within::Generator)) => return mask("or"),
            (TokenKind::Async, Some(Within::Field | Within::Generator)) => return mask(""),
            _ => {}
        }
    }
    None
}
