//! Expressions reduced to what decides their value. Terms refer to each other by index, in circles where code loops.

use std::{borrow::Cow, collections::HashMap, ops::Index};

use super::{value::Value, vocabulary::Symbol};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TermId(u32);

impl TermId {
    /// Has no value. It also stands for `None`, which says nothing about the path that will replace it.
    pub const NOTHING: Self = Self(0);
    pub const UNKNOWN: Self = Self(1);
    pub const NUMBER: Self = Self(2);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub enum Term<'a> {
    Known(Value<'a>),
    Symbol(Symbol),
    Either([TermId; 3]),
    Attribute(TermId, Cow<'a, str>),
    Subscript(TermId, TermId),
    Slice(TermId),
    Call(Box<Call<'a>>),
    /// The pieces of an f-string.
    Pieces(Vec<TermId>),
    Add(TermId, TermId),
    Divide(TermId, TermId),
    Modulo(TermId, TermId),
    /// A tuple or list that has exactly these items.
    Sequence(Vec<TermId>),
    /// A collection whose items are among these.
    Collection(Vec<TermId>),
    Dict(Box<Dict<'a>>),
    /// A collection, after it has been given an item. The key is unknown unless a subscript gives it.
    Grown {
        collection: TermId,
        key: TermId,
        item: TermId,
    },
    Item(TermId),
    /// An attribute or subscript that is assigned to.
    Overwritten(TermId),
}

pub struct Dict<'a> {
    /// Its keys and its values.
    pub items: Vec<TermId>,
    /// The values whose keys are literals.
    pub by_key: HashMap<&'a str, TermId>,
}

pub struct Call<'a> {
    pub callee: TermId,
    pub positional: Vec<TermId>,
    pub keywords: Vec<(Cow<'a, str>, TermId)>,
    pub offset: usize,
    pub can_run: bool,
}

impl Call<'_> {
    pub fn argument(&self, position: usize, keyword: &str) -> Option<TermId> {
        self.positional.get(position).copied().or_else(|| self.keyword(keyword))
    }

    pub fn keyword(&self, keyword: &str) -> Option<TermId> {
        self.keywords.iter().find(|(name, _)| name == keyword).map(|&(_, term)| term)
    }
}

pub struct Terms<'a>(Vec<Term<'a>>);

impl<'a> Terms<'a> {
    pub fn new() -> Self {
        Self(vec![Term::Either([TermId::NOTHING; 3]), Term::Known(Value::UNKNOWN), Term::Known(Value::NAME)])
    }

    pub fn add(&mut self, term: Term<'a>) -> TermId {
        self.0.push(term);
        TermId(self.0.len() as u32 - 1)
    }

    pub fn either(&mut self, first: TermId, second: TermId) -> TermId {
        match (first, second) {
            (TermId::NOTHING, only) | (only, TermId::NOTHING) => only,
            _ if first == second => first,
            _ => self.add(Term::Either([first, second, TermId::NOTHING])),
        }
    }

    pub fn replace(&mut self, id: TermId, term: Term<'a>) {
        self.0[id.index()] = term;
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Term<'a>> {
        self.0.iter()
    }
}

impl<'a> Index<TermId> for Terms<'a> {
    type Output = Term<'a>;

    fn index(&self, id: TermId) -> &Term<'a> {
        &self.0[id.index()]
    }
}

/// Whether a format spec is one that no string or path accepts, as `02d` and `%Y-%m` are.
pub fn is_spec_of_number_or_date(spec: &str) -> bool {
    !spec.starts_with(['/', '~']) && (spec.contains('%') || spec.ends_with(['d', 'f', 'x']))
}
