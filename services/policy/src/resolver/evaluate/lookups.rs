//! The values of attributes and subscripts.

use super::Evaluator;
use crate::resolver::{
    location::Location,
    meanings::Meaning,
    value::{Kind, Value},
    vocabulary::Symbol,
};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn symbol(&self, symbol: Symbol) -> Value<'a> {
        let value = match self.vocabulary.meaning(symbol) {
            Some(Meaning::Folder(root, depth)) if !self.overwritten.contains(&symbol) => {
                Value::path(Kind::Text, Location::in_root(root, depth))
            }
            Some(Meaning::Text(text)) => Value::literal(text),
            _ => Value::UNKNOWN,
        };
        value.or_symbol(symbol)
    }

    pub(super) fn named(&self, dotted: &str) -> Value<'a> {
        self.vocabulary.find(dotted).map_or(Value::UNKNOWN, |symbol| self.symbol(symbol))
    }

    pub(super) fn attribute(&self, owner: Value<'a>, name: &str) -> Value<'a> {
        let members = owner.symbols().filter(|_| !owner.is_collection()).filter_map(|owner| self.member(owner, name));
        if let Some(member) = members.map(|member| self.symbol(member)).reduce(Value::either) {
            return member;
        }
        let location = owner.location;
        match (owner.kind, name) {
            (_, "__dict__") => owner.with_kind(Kind::Namespace),
            (_, "year" | "month" | "day" | "hour" | "minute" | "second") | (Kind::Text, "hex") => Value::NAME,
            (Kind::Path, "parent") => Value::path(Kind::Path, location.parent()),
            (Kind::Path | Kind::Entry, "name") => Value::path(Kind::Text, location.last_name()),
            (Kind::Path, "stem") => Value::path(Kind::Text, Location::NAME),
            (Kind::Entry, "path") | (Kind::Temporary, "name") => Value::path(Kind::Text, location),
            _ => Value::UNKNOWN,
        }
    }

    fn member(&self, owner: Symbol, name: &str) -> Option<Symbol> {
        self.vocabulary.member(owner, name).or_else(|| match name {
            // Most modules import these two, and so have them as attributes.
            "os" | "_os" | "sys" | "_sys" => self.vocabulary.find(name.trim_start_matches('_')),
            "__self__" if self.vocabulary.name(owner).starts_with("builtins.") => self.vocabulary.find("builtins"),
            _ => None,
        })
    }

    pub(super) fn subscript(&self, owner: Value<'a>, key: Option<&str>) -> Value<'a> {
        let Some(key) = key.filter(|_| !owner.is_collection()) else { return owner.item() };
        let is = |meaning| owner.symbols().any(|symbol| self.vocabulary.meaning(symbol) == Some(meaning));
        match owner.kind {
            Kind::Namespace if key == "__builtins__" => self.named("builtins"),
            Kind::Namespace => self.attribute(owner, key),
            _ if is(Meaning::Environment) => self.environment_variable(key),
            _ if is(Meaning::LoadedModules) => self.module(key),
            _ => Value::UNKNOWN,
        }
    }

    pub(super) fn environment_variable(&self, name: &str) -> Value<'a> {
        let folder = self.vocabulary.find("genesis").and_then(|genesis| self.vocabulary.member(genesis, name));
        folder.map_or(Value::UNKNOWN, |folder| self.symbol(folder))
    }

    /// A module found by its name. One that is not in the vocabulary stands for its package, as `ctypes.util` does.
    pub(super) fn module(&self, dotted: &str) -> Value<'a> {
        self.symbol(self.vocabulary.along(dotted).last().unwrap_or(Symbol::OTHER_MODULE))
    }
}
