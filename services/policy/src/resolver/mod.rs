//! Works out what the names in a tree mean. Every name that it gives out is NFKC-normalised.
//!
//! `walk` visits the tree once, and turns each expression into a *term*, with each name linked to the bindings that
//! can reach it. `evaluate` then gives each term a *value*: which names of the `vocabulary` it may stand for, and where
//! it leads as a path. The rules read the findings that are gathered here.

mod evaluate;
mod file_calls;
mod location;
mod meanings;
mod terms;
mod value;
mod vocabulary;
mod walk;

use std::{borrow::Cow, collections::HashMap};

use rustpython_parser::ast::{Expr, Stmt};

use self::{evaluate::Evaluator, terms::Term, vocabulary::Symbol, walk::Walked};
pub use self::{
    file_calls::Access,
    location::{Location, Reach, Root},
    vocabulary::Vocabulary,
};
use crate::violation::Place;

/// The modules that a run may use without importing them.
const PRELOADED: [&str; 10] =
    ["pandas", "numpy", "requests", "json", "datetime", "os", "sys", "re", "math", "statistics"];

/// An absolute import.
pub struct Import<'a> {
    pub module: Cow<'a, str>,
    pub place: Place,
    /// Whether it is a statement of the module itself, inside no other.
    pub is_top_level: bool,
}

/// A read of an attribute of anything, by `.name` or by `getattr` with a literal.
pub struct Attribute<'a> {
    pub name: Cow<'a, str>,
    pub place: Place,
    /// The attribute that is at once read from this one, as `c` is from `b` in `a.b.c`.
    pub next: Option<Cow<'a, str>>,
}

/// A call of something in the vocabulary.
pub struct Call<'a> {
    pub callee: &'static str,
    pub place: Place,
    /// Whether it imports by name, and every name that it may be given is a literal.
    pub imports_literals: bool,
    /// The attribute that is at once read from its result.
    pub next: Option<Cow<'a, str>>,
}

/// A path that is handed to the filesystem.
pub struct FileUse {
    /// The function or method that takes it.
    pub callee: &'static str,
    pub place: Place,
    pub access: Access,
    pub location: Location,
    pub reach: Reach,
}

pub struct Resolver<'a> {
    vocabulary: &'a Vocabulary,
    imports: Vec<Import<'a>>,
    targets: Vec<&'a Expr>,
    preloaded_names: Vec<&'static str>,
    mentions: HashMap<Symbol, Vec<Place>>,
    attributes: Vec<Attribute<'a>>,
    own_attributes: Vec<Cow<'a, str>>,
    calls: Vec<Call<'a>>,
    file_uses: Vec<FileUse>,
}

impl<'a> Resolver<'a> {
    pub fn of(module: &'a [Stmt], libraries: &'a [String], vocabulary: &'a Vocabulary) -> Self {
        let Walked { terms, spots, imports, targets, attributes, own_attributes, preloaded_names } =
            walk::walk(module, libraries, vocabulary);
        let evaluator = Evaluator::run(&terms, vocabulary);

        let mut mentions = HashMap::<_, Vec<_>>::new();
        for (term, place) in spots {
            evaluator.symbols(term).for_each(|symbol| mentions.entry(symbol).or_default().push(place));
        }
        let mut read_from_result = HashMap::new();
        for term in terms.iter() {
            match term {
                // A value has room for few symbols, and a list of modules may be longer.
                Term::Call(call) => {
                    let names = evaluator.modules_imported(call).filter(|names| names.len() > 1).unwrap_or_default();
                    for symbol in names.into_iter().flat_map(|name| vocabulary.along(name)) {
                        mentions.entry(symbol).or_default().push(Place::Code(call.offset));
                    }
                }
                Term::Attribute(owner, name) if matches!(terms[*owner], Term::Call(_)) => {
                    read_from_result.insert(owner.index(), name);
                }
                _ => {}
            }
        }
        mentions.values_mut().for_each(|places| places.sort());

        let (calls, file_uses) = (Vec::new(), Vec::new());
        let mut resolver = Self {
            vocabulary,
            imports,
            targets,
            preloaded_names,
            mentions,
            attributes,
            own_attributes,
            calls,
            file_uses,
        };
        let may_change_folder = meanings::CHANGES_FOLDER.iter().any(|name| !resolver.mentions(name).is_empty());
        for (index, term) in terms.iter().enumerate() {
            if let Term::Call(call) = term {
                resolver.note_call(call, read_from_result.get(&index).copied(), &evaluator, may_change_folder);
            }
        }
        resolver
    }

    fn note_call(
        &mut self,
        call: &terms::Call<'a>,
        next: Option<&Cow<'a, str>>,
        evaluator: &Evaluator<'a, '_>,
        may_change_folder: bool,
    ) {
        let place = Place::Code(call.offset);
        for symbol in evaluator.symbols(call.callee) {
            let imports_literals = evaluator.modules_imported(call).is_some();
            self.calls.push(Call {
                callee: self.vocabulary.name(symbol),
                place,
                imports_literals,
                next: next.cloned(),
            });
        }
        let looked_up = evaluator.attribute_looked_up(call);
        self.attributes.extend(looked_up.map(|name| Attribute { name: name.into(), place, next: None }));
        for (callee, access, location) in evaluator.file_uses(call).into_iter().filter(|_| call.can_run) {
            let reach = match if may_change_folder { location.reach_from_any_folder() } else { location.reach() } {
                // A check may well have moved into the repository. The runtime guards will know.
                Reach::Inside(Root::Current) if may_change_folder && self.vocabulary.is_for_checks() => {
                    Reach::Inside(Root::Mission)
                }
                reach => reach,
            };
            self.file_uses.push(FileUse { callee, place, access, location, reach });
        }
    }

    /// The entries of `libraries`, then the imports of every scope in source order.
    pub fn imports(&self) -> &[Import<'a>] {
        &self.imports
    }

    /// Everything that is assigned to or deleted, with tuples and lists taken apart.
    pub fn targets(&self) -> &[&'a Expr] {
        &self.targets
    }

    /// The preloaded modules that the code might read before it has bound their names.
    pub fn preloaded_names(&self) -> impl Iterator<Item = &'static str> {
        self.preloaded_names.iter().copied()
    }

    /// Where something is imported or used, however it is spelled, in order. `name` must be in the vocabulary.
    pub fn mentions(&self, name: &str) -> &[Place] {
        if self.mentions.is_empty() {
            return &[];
        }
        self.vocabulary.find(name).and_then(|symbol| self.mentions.get(&symbol)).map_or(&[], Vec::as_slice)
    }

    pub fn attributes(&self) -> &[Attribute<'a>] {
        &self.attributes
    }

    /// Whether the code gives something an attribute of this name, by assignment or in the body of a class.
    pub fn defines_attribute(&self, name: &str) -> bool {
        self.own_attributes.iter().any(|own| own == name)
    }

    pub fn calls(&self) -> &[Call<'a>] {
        &self.calls
    }

    pub fn file_uses(&self) -> &[FileUse] {
        &self.file_uses
    }
}
