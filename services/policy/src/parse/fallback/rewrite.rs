//! Older spellings for the constructs that rustpython-parser's grammar lacks. Every expression stays in the tree.
//!
//! | Written | Scanned as |
//! | --- | --- |
//! | `f"a{b!r:{c}}"` where PEP 701 is needed, and any `t"..."` | `"".join(["a", (b), (c)])` |
//! | `def f[T = int]()` | `def f[T, T: [int]]()` |
//! | `except A, B:` | `except (A, B):` |
//! | `x[*a or b]` | `x[*(a or b)]` |
//! | `match a,:` | `match (a,):` |

use ruff_python_ast::{
    ExceptHandler, Expr, FStringPart, InterpolatedStringElement, ModModule, Stmt, TypeParam,
    token::{TokenKind, Tokens},
    visitor::{self, Visitor},
};
use ruff_python_parser::Parsed;
use ruff_text_size::{Ranged, TextRange, TextSize};
use rustpython_parser::{
    Parse, StringKind, Tok, ast,
    lexer::{Lexer, Spanned},
};

use super::tokens::translate_range;
use crate::parse::{LONGEST_F_STRING, descend};

/// Tokens to put in place of those in a range, which may be empty.
pub struct Edit {
    pub range: TextRange,
    pub tokens: Vec<Spanned>,
}

/// The edits that a module needs, in source order.
pub fn edits(text: &str, parsed: &Parsed<ModModule>) -> Vec<Edit> {
    let mut rewriter = Rewriter { text, tokens: parsed.tokens(), edits: Vec::new() };
    rewriter.visit_body(parsed.suite());
    // The sort is stable, so insertions at one offset stay in the order that the walk nested them in.
    rewriter.edits.sort_by_key(|edit| (edit.range.start(), edit.range.end()));
    rewriter.edits
}

struct Rewriter<'a> {
    text: &'a str,
    tokens: &'a Tokens,
    edits: Vec<Edit>,
}

enum Piece<'a> {
    Text(&'a str),
    Field(&'a Expr),
}

impl<'a> Visitor<'a> for Rewriter<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Match(statement) => {
                self.parenthesise(&statement.subject);
                statement.cases.iter().for_each(|case| self.visit_match_case(case));
            }
            _ => descend(|| visitor::walk_stmt(self, statement)),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        let mut pieces = Vec::new();
        descend(|| match expression {
            Expr::FString(_) if self.keep_f_string(expression.range()) => {}
            Expr::FString(string) => {
                for part in &string.value {
                    match part {
                        FStringPart::Literal(literal) => pieces.push(Piece::Text(&literal.value)),
                        FStringPart::FString(part) => flatten(&part.elements, &mut pieces),
                    }
                }
                self.join(expression.range(), &pieces);
            }
            Expr::TString(string) => {
                string.value.iter().for_each(|part| flatten(&part.elements, &mut pieces));
                self.join(expression.range(), &pieces);
            }
            Expr::Starred(starred) if !starred.value.is_name_expr() => self.parenthesise(&starred.value),
            _ => visitor::walk_expr(self, expression),
        });
    }

    fn visit_pattern(&mut self, _: &'a ruff_python_ast::Pattern) {
        // A pattern holds only names and plain literals, and need not be descended into.
    }

    fn visit_except_handler(&mut self, ExceptHandler::ExceptHandler(handler): &'a ExceptHandler) {
        if let Some(types) = &handler.type_ {
            self.parenthesise(types);
        }
        self.visit_body(&handler.body);
    }

    fn visit_type_param(&mut self, parameter: &'a TypeParam) {
        let before_default = parameter.default().map(|default| self.tokens.before(default.start()));
        let equals = before_default.and_then(|tokens| tokens.iter().rfind(|token| token.kind() == TokenKind::Equal));
        visitor::walk_type_param(self, parameter);
        if let Some(equals) = equals {
            // A new name could shadow one that the code uses.
            self.replace(equals.range(), [Tok::Comma, name(parameter.name()), Tok::Colon, Tok::Lsqb]);
            self.insert(parameter.end(), Tok::Rsqb);
        }
    }
}

impl<'a> Rewriter<'a> {
    fn replace(&mut self, range: TextRange, tokens: impl IntoIterator<Item = Tok>) {
        let tokens = tokens.into_iter().map(|token| (token, translate_range(range))).collect();
        self.edits.push(Edit { range, tokens });
    }

    fn insert(&mut self, offset: TextSize, token: Tok) {
        self.replace(TextRange::empty(offset), [token]);
    }

    fn parenthesise(&mut self, expression: &'a Expr) {
        self.insert(expression.start(), Tok::Lpar);
        self.visit_expr(expression);
        self.insert(expression.end(), Tok::Rpar);
    }

    /// Leaves an f-string as it is if rustpython-parser can read it, so that rules see it in its usual form.
    fn keep_f_string(&mut self, range: TextRange) -> bool {
        let tokens = (usize::from(range.len()) <= LONGEST_F_STRING).then(|| self.old_strings(range)).flatten();
        let tokens = tokens.filter(|tokens| ast::Expr::parse_tokens(tokens.iter().cloned().map(Ok), "").is_ok());
        tokens.map(|tokens| self.edits.push(Edit { range, tokens })).is_some()
    }

    /// The adjacent strings in `range` as they were read before PEP 701, unless that finds anything else there.
    fn old_strings(&self, range: TextRange) -> Option<Vec<Spanned>> {
        let mut strings = Vec::new();
        // The bracket lets the strings span lines. It is never closed, so the lexer ends with an error.
        let letters = "(".chars().chain(self.text[range].chars());
        let range = translate_range(range);
        for token in Lexer::new(letters, range.start()).skip(1) {
            let Ok((token @ Tok::String { .. }, shifted)) = token else { return None };
            let place = shifted - rustpython_parser::text_size::TextSize::from(1);
            strings.push((token, place));
            if place.end() == range.end() {
                return Some(strings);
            }
        }
        None
    }

    /// Replaces all of a string but its fields' expressions.
    fn join(&mut self, string: TextRange, pieces: &[Piece<'a>]) {
        let mut start = string.start();
        let mut gap = vec![literal(""), Tok::Dot, name("join"), Tok::Lpar, Tok::Lsqb];
        for piece in pieces {
            match piece {
                Piece::Text(text) => gap.extend([literal(text), Tok::Comma]),
                Piece::Field(field) => {
                    self.replace(TextRange::new(start, field.start()), gap.into_iter().chain([Tok::Lpar]));
                    self.visit_expr(field);
                    // A lone `*a` is a field, but not an expression that can stand in parentheses.
                    gap = Vec::from_iter(field.is_starred_expr().then_some(Tok::Comma));
                    gap.extend([Tok::Rpar, Tok::Comma]);
                    start = field.end();
                }
            }
        }
        self.replace(TextRange::new(start, string.end()), gap.into_iter().chain([Tok::Rsqb, Tok::Rpar]));
    }
}

fn flatten<'a>(elements: &'a [InterpolatedStringElement], pieces: &mut Vec<Piece<'a>>) {
    for element in elements {
        match element {
            InterpolatedStringElement::Literal(literal) => pieces.push(Piece::Text(&literal.value)),
            InterpolatedStringElement::Interpolation(field) => {
                pieces.push(Piece::Field(&field.expression));
                field.format_spec.iter().for_each(|format| descend(|| flatten(&format.elements, pieces)));
            }
        }
    }
}

fn name(name: &str) -> Tok {
    Tok::Name { name: name.to_owned() }
}

/// Raw, because Ruff has already decoded the escapes.
fn literal(value: &str) -> Tok {
    Tok::String { value: value.to_owned(), kind: StringKind::RawString, triple_quoted: false }
}
