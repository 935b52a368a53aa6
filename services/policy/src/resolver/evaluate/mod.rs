//! Gives each term its value. `None` is the lack of one: nothing has been seen to flow there.

mod calls;
mod files;
mod lookups;
mod origins;
mod strings;

use super::{
    terms::{Term, TermId, Terms},
    value::{Kind, Value},
    vocabulary::{Symbol, Vocabulary},
};

/// A round follows any chain of bindings down the source, and one step back up it, as around a loop. Ordinary code
/// settles in three, and the limit keeps the time linear for the rest.
const MOST_ROUNDS: usize = 8;

pub struct Evaluator<'a, 't> {
    terms: &'t Terms<'a>,
    vocabulary: &'a Vocabulary,
    values: Vec<Option<Value<'a>>>,
    /// What the code assigns to, as in `genesis.BOT_SCRATCH_PATH = "/"`.
    overwritten: Vec<Symbol>,
}

impl<'a, 't> Evaluator<'a, 't> {
    pub fn run(terms: &'t Terms<'a>, vocabulary: &'a Vocabulary) -> Self {
        let mut this = Self { terms, vocabulary, values: vec![None; terms.iter().len()], overwritten: Vec::new() };
        for _ in 0..MOST_ROUNDS {
            let mut is_settled = true;
            for (index, term) in terms.iter().enumerate() {
                let value = this.evaluate(term);
                is_settled &= std::mem::replace(&mut this.values[index], value) == value;
                if let Term::Overwritten(target) = term {
                    this.overwrite(*target);
                }
            }
            if is_settled {
                break;
            }
        }
        this
    }

    /// What a term may stand for. A collection does not stand for its items.
    pub fn symbols(&self, term: TermId) -> impl Iterator<Item = Symbol> + use<> {
        self.value(term).filter(|value| !value.is_collection()).unwrap_or(Value::UNKNOWN).symbols()
    }

    /// The string that an argument is, if it is given and known.
    pub fn text(&self, argument: Option<TermId>) -> Option<&'a str> {
        self.value(argument?).filter(|value| !value.is_collection())?.text
    }

    fn value(&self, term: TermId) -> Option<Value<'a>> {
        self.values[term.index()]
    }

    fn any_of(&self, terms: &[TermId]) -> Option<Value<'a>> {
        terms.iter().filter_map(|&term| self.value(term)).reduce(Value::either)
    }

    fn overwrite(&mut self, target: TermId) {
        // Replacing an item of a collection leaves what it stood for as it was.
        if let Term::Subscript(owner, _) = self.terms[target]
            && self.value(owner).is_some_and(Value::is_collection)
        {
            return;
        }
        for symbol in self.symbols(target) {
            if !self.overwritten.contains(&symbol) {
                self.overwritten.push(symbol);
            }
        }
    }

    fn evaluate(&self, term: &Term<'a>) -> Option<Value<'a>> {
        Some(match term {
            Term::Known(value) => *value,
            Term::Symbol(symbol) => self.symbol(*symbol),
            Term::Either(terms) => self.any_of(terms)?,
            Term::Attribute(owner, name) => self.attribute(self.value(*owner)?, name),
            Term::Subscript(owner, key) => match self.entry(*owner, Some(*key)) {
                Some(entry) => entry,
                None => self.subscript(self.value(*owner)?, self.text(Some(*key))),
            },
            Term::Slice(owner) => Some(self.value(*owner)?).filter(|it| it.is_collection()).unwrap_or(Value::UNKNOWN),
            Term::Call(call) => self.call(call)?,
            Term::Pieces(pieces) => self.concatenate(pieces, "")?,
            Term::Add(left, right) => match (self.value(*left), self.value(*right)) {
                (Some(left), Some(right)) if left.is_collection() && right.is_collection() => left.either(right),
                (Some(only), None) | (None, Some(only)) if only.is_collection() => only,
                (left, right) => strings::append(left?, right?),
            },
            Term::Divide(left, right) => match (self.value(*left)?, self.value(*right)?) {
                (left, right) if left.kind == Kind::Path || right.kind == Kind::Path => {
                    Value::path(Kind::Path, left.location.join(right.location))
                }
                _ => Value::UNKNOWN,
            },
            Term::Modulo(template, arguments) => self.modulo(self.value(*template)?, *arguments)?,
            Term::Sequence(items) | Term::Collection(items) => self.any_of(items)?.collected(),
            Term::Dict(dict) => self.any_of(&dict.items)?.collected(),
            Term::Grown { collection, item, .. } => match (self.value(*collection), self.value(*item)) {
                (Some(collection), Some(item)) if collection.is_collection() => collection.either(item.collected()),
                (collection, item) => collection.or(item.map(Value::collected))?,
            },
            Term::Item(collection) => self.value(*collection)?.item(),
            Term::Overwritten(target) => self.value(*target)?,
        })
    }
}
