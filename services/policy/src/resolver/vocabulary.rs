//! The dotted names that matter to a scan, as a tree. Nothing else is followed, so a value stays small.

use std::collections::HashMap;

use super::{
    file_calls::{FILE_CALLS, FileCall},
    location::Root,
    meanings::{self, MEANINGS, MISSION_ROOT, Meaning, SYNONYMS},
};

/// A name in the vocabulary. Built-in functions are under `builtins`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(u16);

/// The parent of the top-level modules.
const TOP: Symbol = Symbol(0);

#[derive(Default)]
struct Entry {
    name: &'static str,
    members: Vec<(&'static str, Symbol)>,
    meaning: Option<Meaning>,
    file_call: Option<&'static FileCall>,
}

pub struct Vocabulary {
    entries: Vec<Entry>,
    members: HashMap<(Symbol, &'static str), Symbol>,
}

impl Symbol {
    /// Any module that is not in the vocabulary.
    pub const OTHER_MODULE: Self = Self(1);
}

impl Vocabulary {
    /// Holds `watched`, and the names that the resolver itself understands.
    pub fn new(watched: impl Iterator<Item = &'static str>) -> Self {
        let mut this = Self { entries: vec![Entry::default(), Entry::default()], members: HashMap::new() };
        for name in watched.chain(meanings::other_names()) {
            this.insert(name);
        }
        for &(meaning, names) in MEANINGS {
            names.iter().for_each(|name| this.insert(name).meaning = Some(meaning));
        }
        for call in FILE_CALLS {
            call.names.iter().for_each(|name| this.insert(name).file_call = Some(call));
        }
        for &(synonym, name) in SYNONYMS {
            let (parent, last) = synonym.rsplit_once('.').map_or((TOP, synonym), |(up, last)| (this.symbol(up), last));
            let symbol = this.symbol(name);
            this.link(parent, last, symbol);
        }
        this
    }

    /// Adds what only a pinned check has.
    pub fn for_checks(mut self) -> Self {
        self.insert(MISSION_ROOT).meaning = Some(Meaning::Folder(Root::Mission, 0));
        self
    }

    pub fn is_for_checks(&self) -> bool {
        self.find(MISSION_ROOT).is_some()
    }

    fn insert(&mut self, name: &'static str) -> &mut Entry {
        let symbol = self.symbol(name);
        &mut self.entries[usize::from(symbol.0)]
    }

    fn symbol(&mut self, name: &'static str) -> Symbol {
        let (parent, last) = name.rsplit_once('.').map_or((TOP, name), |(up, last)| (self.symbol(up), last));
        self.member(parent, last).unwrap_or_else(|| {
            let symbol = Symbol(self.entries.len() as u16);
            self.entries.push(Entry { name, ..Entry::default() });
            self.link(parent, last, symbol);
            symbol
        })
    }

    fn link(&mut self, parent: Symbol, name: &'static str, member: Symbol) {
        self.members.insert((parent, name), member);
        self.entries[usize::from(parent.0)].members.push((name, member));
    }

    fn entry(&self, symbol: Symbol) -> &Entry {
        &self.entries[usize::from(symbol.0)]
    }

    pub fn find(&self, dotted: &str) -> Option<Symbol> {
        dotted.split('.').try_fold(TOP, |parent, name| self.member(parent, name))
    }

    /// What importing `dotted` gives.
    pub fn module(&self, dotted: &str) -> Symbol {
        self.find(dotted).unwrap_or(Symbol::OTHER_MODULE)
    }

    /// The symbols of `a`, `a.b` and `a.b.c`, for as long as there are any.
    pub fn along(&self, dotted: &str) -> impl Iterator<Item = Symbol> {
        dotted.split('.').scan(TOP, |parent, name| {
            *parent = self.member(*parent, name)?;
            Some(*parent)
        })
    }

    pub fn member(&self, parent: Symbol, name: &str) -> Option<Symbol> {
        self.members.get(&(parent, name)).copied()
    }

    pub fn members(&self, parent: Symbol) -> &[(&'static str, Symbol)] {
        &self.entry(parent).members
    }

    pub fn name(&self, symbol: Symbol) -> &'static str {
        self.entry(symbol).name
    }

    pub fn meaning(&self, symbol: Symbol) -> Option<Meaning> {
        self.entry(symbol).meaning
    }

    pub fn file_call(&self, symbol: Symbol) -> Option<&'static FileCall> {
        self.entry(symbol).file_call
    }
}
