//! The one walk over a tree.

mod expressions;
mod flow;
mod imports;
mod link;
mod scopes;
mod statements;
mod targets;

use std::borrow::Cow;

use rustpython_parser::ast::{Expr, Stmt};

use self::scopes::{Kind, Scopes};
use super::{
    Attribute, Import,
    terms::{Term, TermId, Terms},
    vocabulary::Vocabulary,
};
use crate::violation::Place;

pub struct Walked<'a> {
    pub terms: Terms<'a>,
    /// The terms that can stand for something in the vocabulary, and where each is written.
    pub spots: Vec<(TermId, Place)>,
    pub imports: Vec<Import<'a>>,
    pub targets: Vec<&'a Expr>,
    pub attributes: Vec<Attribute<'a>>,
    pub own_attributes: Vec<Cow<'a, str>>,
    pub preloaded_names: Vec<&'static str>,
}

struct Walker<'a> {
    vocabulary: &'a Vocabulary,
    scopes: Scopes<'a>,
    spots: Vec<(TermId, Place)>,
    imports: Vec<Import<'a>>,
    targets: Vec<&'a Expr>,
    attributes: Vec<Attribute<'a>>,
    own_attributes: Vec<Cow<'a, str>>,
    /// How many blocks are around the current statement, the module's own among them.
    blocks: usize,
    star_imports: usize,
}

pub fn walk<'a>(module: &'a [Stmt], libraries: &'a [String], vocabulary: &'a Vocabulary) -> Walked<'a> {
    let mut walker = Walker {
        vocabulary,
        scopes: Scopes::new(vocabulary),
        spots: Vec::new(),
        imports: Vec::new(),
        targets: Vec::new(),
        attributes: Vec::new(),
        own_attributes: Vec::new(),
        blocks: 0,
        star_imports: 0,
    };
    walker.libraries(libraries);
    walker.block(module);

    let Walker { scopes, spots, imports, targets, attributes, mut own_attributes, .. } = walker;
    own_attributes.extend(scopes.class_attributes());
    let (terms, preloaded_names) = scopes.link();
    Walked { terms, spots, imports, targets, attributes, own_attributes, preloaded_names }
}

impl<'a> Walker<'a> {
    fn add(&mut self, term: Term<'a>) -> TermId {
        self.scopes.terms.add(term)
    }

    fn add_spot(&mut self, term: Term<'a>, place: Place) -> TermId {
        let term = self.add(term);
        self.spots.push((term, place));
        term
    }

    /// Walks code that might not run to its end, so that what it binds is not sure afterwards. Its bindings still hide
    /// earlier ones: a `try`, a `with` or a loop is taken to do what it was written for.
    fn probably<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.scopes.sure_mark();
        let result = walk(self);
        self.scopes.doubt_since(mark);
        result
    }

    /// Walks one of several ways that the code can go, and takes back what that binds.
    fn branch(&mut self, walk: impl FnOnce(&mut Self)) -> flow::Bindings {
        let mark = self.scopes.flow_mark();
        self.probably(walk);
        self.scopes.undo_since(mark)
    }

    /// Walks code that may be skipped.
    fn perhaps(&mut self, walk: impl FnOnce(&mut Self)) {
        let taken = self.branch(walk);
        self.scopes.merge(taken, flow::Bindings::new());
    }

    fn repeatedly(&mut self, walk: impl FnOnce(&mut Self)) {
        self.scopes.start_loop();
        self.probably(walk);
        self.scopes.end_loop();
    }

    fn within<T>(&mut self, kind: Kind, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scopes.enter(kind);
        let result = self.probably(walk);
        self.scopes.return_to(outer);
        result
    }
}
