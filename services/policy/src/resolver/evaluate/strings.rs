//! The values of strings that are built from parts.

use super::Evaluator;
use crate::resolver::{
    location::Location,
    terms::{Call, Term, TermId, is_spec_of_number_or_date},
    value::{Kind, Value},
};

pub fn append<'a>(left: Value<'a>, right: Value<'a>) -> Value<'a> {
    let is_a_roots_own_name = left.symbols().next().is_some() && left.text.is_none();
    match (left.text, right.text) {
        (Some(""), _) => right,
        (_, Some("")) => left,
        // `f"{BOT_SCRATCH_PATH}2"` is beside the root.
        (_, Some(suffix)) if is_a_roots_own_name && !suffix.starts_with('/') => Value::UNKNOWN,
        _ => Value::path(Kind::Text, left.location.append(right.location)),
    }
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn concatenate(&self, pieces: &[TermId], separator: &'a str) -> Option<Value<'a>> {
        let Some((first, rest)) = pieces.split_first() else { return Some(Value::literal("")) };
        let separator = Value::literal(separator);
        let mut whole = self.value(*first)?;
        for piece in rest {
            whole = append(append(whole, separator), self.value(*piece)?);
        }
        Some(whole.with_kind(Kind::Text))
    }

    /// `template % arguments`
    pub(super) fn modulo(&self, template: Value<'a>, arguments: TermId) -> Option<Value<'a>> {
        let first = match &self.terms[arguments] {
            Term::Sequence(items) => items.first().copied(),
            _ => Some(arguments),
        };
        match template.text {
            Some(text) if text.strip_prefix('%').is_some_and(starts_with_number_format) => {
                self.fill(Some((TermId::NUMBER, text)))
            }
            Some(text) if text.starts_with('%') => self.fill(first.zip(text.strip_prefix("%s"))),
            _ => Some(filled_later(template, '%')),
        }
    }

    /// `template.format(...)`
    pub(super) fn format(&self, template: Value<'a>, call: &Call<'a>) -> Option<Value<'a>> {
        let Some((field, rest)) = template.text.and_then(|text| text.strip_prefix('{')?.split_once('}')) else {
            return Some(filled_later(template, '{'));
        };
        let (field, spec) = field.split_once(':').unwrap_or((field, ""));
        if is_spec_of_number_or_date(spec) {
            return self.fill(Some((TermId::NUMBER, rest)));
        }
        let position = if field.is_empty() { 0 } else { field.parse().unwrap_or(usize::MAX) };
        self.fill(call.argument(position, field).zip(Some(rest)))
    }

    /// A template that starts with a field: that field's argument, and the text after it.
    fn fill(&self, parts: Option<(TermId, &'a str)>) -> Option<Value<'a>> {
        let Some((first, rest)) = parts else { return Some(Value::UNKNOWN) };
        Some(append(self.value(first)?, Value::literal(rest)).with_kind(Kind::Text))
    }
}

/// Takes what follows the `%` of a field.
fn starts_with_number_format(field: &str) -> bool {
    field
        .trim_start_matches(|flag: char| flag.is_ascii_digit() || "+-#.".contains(flag))
        .starts_with(['d', 'f', 'i', 'x'])
}

/// A template that starts with text. Each of its fields is taken for part of a name.
fn filled_later<'a>(template: Value<'a>, field_mark: char) -> Value<'a> {
    let Some(text) = template.text.filter(|text| !text.starts_with(field_mark)) else { return Value::UNKNOWN };
    let (start, rest) = text.split_at(text.find(field_mark).unwrap_or(text.len()));
    Value::path(Kind::Text, Location::of_literal(start).append(Location::of_literal(rest)))
}
