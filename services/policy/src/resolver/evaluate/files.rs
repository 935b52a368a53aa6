//! Which paths a call hands to the filesystem, and what a listing gives back.

use super::Evaluator;
use crate::resolver::{
    file_calls::{Access, Action, FileCall, PATH_METHODS, Parameter},
    location::Location,
    terms::{Call, TermId},
    value::{Kind, Value},
};

const DOCUMENT_SUFFIXES: &[&str] = &[".csv", ".dat", ".html", ".json", ".log", ".md", ".txt"];

/// A call that has been found in the tables.
pub struct Found {
    name: &'static str,
    entry: &'static FileCall,
    /// The `Path` whose method it is.
    object: Option<Location>,
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn file_call(&self, call: &Call<'a>) -> Option<Found> {
        let function = self.symbols(call.callee).find_map(|symbol| {
            Some(Found { name: self.vocabulary.name(symbol), entry: self.vocabulary.file_call(symbol)?, object: None })
        });
        function.or_else(|| {
            let (owner, method) = self.receiver(call).filter(|(owner, _)| owner.kind == Kind::Path)?;
            // With two arguments it is the method of a string.
            if method == "replace" && call.positional.len() > 1 {
                return None;
            }
            PATH_METHODS.iter().find_map(|entry| {
                let name = entry.names.iter().find(|name| name.strip_prefix("Path.") == Some(method))?;
                Some(Found { name, entry, object: Some(owner.location) })
            })
        })
    }

    pub fn file_uses(&self, call: &Call<'a>) -> Vec<(&'static str, Access, Location)> {
        let Some(found) = self.file_call(call) else { return Vec::new() };
        let access = match found.entry.action {
            Action::ListNames | Action::ListEntries | Action::Walk | Action::Glob => Access::List,
            Action::Open if self.opens_to_read(&found, call) => Access::Read,
            Action::Read => Access::Read,
            Action::Copy if self.copies_to_document(&found, call) => Access::Read,
            Action::Open if self.text(mode(&found, call)).is_none() => Access::Inspect,
            Action::Copy | Action::Inspect | Action::Link => Access::Inspect,
            Action::Open | Action::Other => Access::Other,
        };
        let first = self.first_path(&found, call).map(|location| (found.name, access, location));
        let others = found.entry.paths.iter().skip(usize::from(found.object.is_none()));
        let others = others.filter_map(|parameter| self.value(argument(call, parameter)?));
        let uses = first.into_iter().chain(others.map(|path| (found.name, Access::Other, path.location)));
        uses.filter(|(_, _, location)| found.entry.action != Action::Link || !location.is_relative()).collect()
    }

    pub(super) fn listing(&self, found: &Found, call: &Call<'a>) -> Option<Value<'a>> {
        let kind = if found.object.is_some() { Kind::Path } else { Kind::Text };
        let path = || self.first_path(found, call);
        let item = match found.entry.action {
            Action::ListNames => Value::path(Kind::Text, Location::NAME),
            Action::ListEntries => {
                Value::path(if found.object.is_some() { Kind::Path } else { Kind::Entry }, path()?.join(Location::NAME))
            }
            // One description serves for the folder and for the names in it. As a relative path, it can be joined to
            // itself or to anything else without changing what is proved.
            Action::Walk if path()?.is_inside() => Value::path(kind, Location::NAMES).collected().collected(),
            Action::Glob => {
                let pattern = path()?;
                Value::path(kind, pattern.parent().join(Location::NAMES).join(pattern.last_name()))
            }
            _ => return Some(Value::UNKNOWN),
        };
        Some(item.collected())
    }

    /// For a glob, this is the pattern, joined to the folder that it starts from.
    fn first_path(&self, found: &Found, call: &Call<'a>) -> Option<Location> {
        let location = |term| self.value(term).map(|path| path.location);
        match (found.object, found.entry.action) {
            (Some(folder), Action::Glob) => Some(folder.join(location(call.argument(0, "pattern")?)?)),
            (Some(object), _) => Some(object),
            (None, action) => {
                let Some(path) = argument(call, found.entry.paths.first()?) else { return Some(Location::HERE) };
                match call.keyword("root_dir").filter(|_| action == Action::Glob).and_then(location) {
                    Some(folder) => Some(folder.join(location(path)?)),
                    None => location(path),
                }
            }
        }
    }

    /// Any other destination may be a folder, or a name that is protected too, and is left to run time.
    fn copies_to_document(&self, found: &Found, call: &Call<'a>) -> bool {
        let destination = self.text(found.entry.paths.last().and_then(|parameter| argument(call, parameter)));
        destination.is_some_and(|name| DOCUMENT_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)))
    }

    fn opens_to_read(&self, found: &Found, call: &Call<'a>) -> bool {
        let mode = mode(found, call);
        mode.is_none() || self.text(mode).is_some_and(|mode| mode.contains('r'))
    }
}

fn mode(found: &Found, call: &Call) -> Option<TermId> {
    call.argument(usize::from(found.object.is_none()), "mode")
}

fn argument(call: &Call, &(position, keywords): &Parameter) -> Option<TermId> {
    keywords.iter().find_map(|keyword| call.argument(position, keyword))
}
