//! The values that calls return.

use super::Evaluator;
use crate::resolver::{
    location::{Location, Root},
    meanings::Meaning,
    terms::{Call, Term, TermId},
    value::{Kind, Value},
};

impl<'a, 't> Evaluator<'a, 't> {
    pub(super) fn call(&self, call: &Call<'a>) -> Option<Value<'a>> {
        self.value(call.callee)?;
        if let Some(meaning) = self.meaning(call.callee) {
            return self.function(meaning, call);
        }
        if let Some(file_call) = self.file_call(call) {
            return self.listing(&file_call, call);
        }
        if let Term::Attribute(dict, name) = &self.terms[call.callee]
            && matches!(&**name, "get" | "pop")
            && let Some(entry) = self.entry(*dict, call.positional.first().copied())
        {
            return Some(entry);
        }
        match self.receiver(call) {
            Some((owner, name)) => self.method(owner, name, call),
            None => Some(Value::UNKNOWN),
        }
    }

    /// The name that a call of `getattr` asks for.
    pub fn attribute_looked_up(&self, call: &Call<'a>) -> Option<&'a str> {
        self.text(call.argument(1, "attr")).filter(|_| self.meaning(call.callee) == Some(Meaning::Attribute))
    }

    /// The modules that a call imports by name, if every name is a literal.
    pub fn modules_imported(&self, call: &Call<'a>) -> Option<Vec<&'a str>> {
        self.meaning(call.callee).filter(|&meaning| meaning == Meaning::Module)?;
        self.literals(call.argument(0, "name"))
    }

    /// The object and the name of the method that is called.
    pub(super) fn receiver(&self, call: &Call<'a>) -> Option<(Value<'a>, &'t str)> {
        let Term::Attribute(owner, name) = &self.terms[call.callee] else { return None };
        Some((self.value(*owner)?, name))
    }

    pub(super) fn meaning(&self, callee: TermId) -> Option<Meaning> {
        self.symbols(callee).find_map(|symbol| self.vocabulary.meaning(symbol))
    }

    fn joined(&self, start: Location, parts: &[TermId]) -> Option<Location> {
        parts.iter().try_fold(start, |path, &part| Some(path.join(self.value(part)?.location)))
    }

    fn function(&self, meaning: Meaning, call: &Call<'a>) -> Option<Value<'a>> {
        let argument = |position| self.value(call.positional.get(position).copied().unwrap_or(TermId::UNKNOWN));
        let literal = |keyword| self.text(call.argument(0, keyword));
        let temporary = |position| {
            let folder = call.argument(position, "dir").and_then(|folder| self.value(folder));
            let folder = folder.map_or(Location::in_root(Root::Workspace, 0), |folder| folder.location);
            Value::path(Kind::Temporary, folder.join(Location::NAME))
        };
        Some(match meaning {
            Meaning::Module => {
                let modules = self.modules_imported(call).into_iter().flatten().map(|name| self.module(name));
                modules.reduce(Value::either).unwrap_or(Value::UNKNOWN)
            }
            Meaning::Name => Value::NAME,
            Meaning::Numbers => Value::NAME.collected(),
            Meaning::FormattedTime => formatted_time(argument(0)?),
            Meaning::Dict if call.positional.is_empty() => call
                .keywords
                .iter()
                .filter_map(|&(_, term)| self.value(term))
                .fold(Value::NAME, Value::either)
                .collected(),
            Meaning::Attribute => {
                let owner = argument(0)?;
                self.attribute_looked_up(call).map_or(Value::UNKNOWN, |name| self.attribute(owner, name))
            }
            Meaning::Namespace => argument(0)?.with_kind(Kind::Namespace),
            Meaning::EnvironmentVariable => literal("key").map_or(Value::UNKNOWN, |key| self.environment_variable(key)),
            Meaning::ProcessContext => self.named("multiprocessing"),
            Meaning::PathObject | Meaning::Joined => {
                let Some((first, rest)) = call.positional.split_first() else {
                    return Some(Value::path(Kind::Path, Location::HERE));
                };
                let kind = if meaning == Meaning::Joined { Kind::Text } else { Kind::Path };
                Value::path(kind, self.joined(self.value(*first)?.location, rest)?)
            }
            Meaning::CurrentFolder => Value::path(Kind::Text, Location::HERE.absolute()),
            Meaning::CurrentFolderObject => Value::path(Kind::Path, Location::HERE.absolute()),
            Meaning::HomeObject => Value::path(Kind::Path, Location::UNKNOWN),
            Meaning::TemporaryFolder => Value::path(Kind::Text, Location::in_root(Root::Workspace, 0)),
            Meaning::Temporary(position) => temporary(position),
            Meaning::TemporaryPair => temporary(2).collected(),
            Meaning::SameItems(position) if call.positional.len() <= position => return None,
            Meaning::SameItems(position) => argument(position)?.item().collected(),
            Meaning::OneItem => {
                let others = self.any_of(call.positional.get(1..).unwrap_or_default());
                let first = argument(0)?;
                others.into_iter().fold(if first.is_collection() { first.item() } else { first }, Value::either)
            }
            Meaning::Numbered => argument(0)?.item().collected().collected(),
            Meaning::Zipped => self.any_of(&call.positional)?.item().collected().collected(),
            Meaning::Mapped => match call.positional.first().and_then(|&function| self.meaning(function)) {
                Some(meaning) => converted(meaning, argument(1)?.item()).collected(),
                None => Value::UNKNOWN,
            },
            _ => converted(meaning, argument(0)?),
        })
    }

    fn method(&self, owner: Value<'a>, name: &str, call: &Call<'a>) -> Option<Value<'a>> {
        let location = owner.location;
        let path = |location| Value::path(Kind::Path, location);
        let first = call.positional.first().copied();
        Some(match (owner.kind, name) {
            (_, "get" | "pop" | "popleft") => self.subscript(owner, self.text(first)),
            (_, "copy" | "keys" | "values") if owner.is_collection() => owner,
            (_, "items") if owner.is_collection() => owner.collected(),
            (_, "strftime") => formatted_time(self.value(call.argument(0, "format").unwrap_or(TermId::UNKNOWN))?),
            (_, "date" | "hexdigest" | "isoformat") => Value::NAME,
            (Kind::Text, "zfill") => Value::path(Kind::Text, location),
            (Kind::Path, "joinpath") => path(self.joined(location, &call.positional)?),
            (Kind::Path, "absolute" | "resolve") => path(location.absolute()),
            (Kind::Path, "expanduser" | "with_stem") => path(location),
            (Kind::Path, "with_name") => path(self.joined(location.parent(), &call.positional)?),
            (Kind::Path, "with_suffix") => path(location.renamed()),
            (Kind::Path, "relative_to") => converted(Meaning::RelativePart, owner).with_kind(Kind::Path),
            (Kind::Path, "as_posix") => Value::path(Kind::Text, location),
            (Kind::Text, "format") => self.format(owner, call)?,
            (Kind::Text, "join") => match (owner.text, first.map(|pieces| &self.terms[pieces])) {
                (Some(separator), Some(Term::Sequence(pieces))) => self.concatenate(pieces, separator)?,
                _ => Value::UNKNOWN,
            },
            (_, "decode" | "encode" | "lower" | "removesuffix" | "replace" | "rstrip" | "strip" | "upper")
                if location.is_inside() =>
            {
                Value::path(Kind::Text, location.renamed())
            }
            _ => Value::UNKNOWN,
        })
    }
}

/// Each field of the format is taken for part of a name.
fn formatted_time(format: Value) -> Value {
    Value::path(Kind::Text, format.location.append(Location::HERE))
}

/// What a function of one path makes of it.
fn converted(meaning: Meaning, path: Value) -> Value {
    let location = path.location;
    let text = |location| Value::path(Kind::Text, location);
    match meaning {
        Meaning::PathObject => Value::path(Kind::Path, location),
        Meaning::SameText => text(location),
        Meaning::Absolute => text(location.absolute()),
        Meaning::Parent => text(location.parent()),
        Meaning::LastName => text(location.last_name()),
        Meaning::ParentAndName if location.is_inside() => text(location.parent().either(Location::NAME)).collected(),
        Meaning::StemAndSuffix if location.is_inside() => text(location.renamed()).collected(),
        Meaning::RelativePart if location.is_inside() => text(Location::NAMES),
        _ => Value::UNKNOWN,
    }
}
