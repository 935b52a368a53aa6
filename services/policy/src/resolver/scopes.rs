//! Python's rules for which binding a name refers to.
//!
//! A function's names are settled by its whole body, so reads are recorded during the walk and resolved after it. A
//! module or a class looks names up as it runs, so there it matters what is *sure*: bound on every path to the read.
//! Unbinding is not followed, since `del` would remove a preloaded name just as it does the code's own.

use std::{borrow::Cow, collections::HashSet};

use crate::name::normalise;

type Name<'a> = Cow<'a, str>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ScopeId(usize);

const MODULE: ScopeId = ScopeId(0);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Module,
    Class,
    /// Also a lambda, and the scope that holds type parameters.
    Function,
    Comprehension,
}

struct Scope<'a> {
    kind: Kind,
    parent: ScopeId,
    bound: HashSet<Name<'a>>,
    declared_global: HashSet<Name<'a>>,
}

pub struct Scopes<'a> {
    /// Each comes after its parent.
    all: Vec<Scope<'a>>,
    current: ScopeId,
    sure: HashSet<(ScopeId, Name<'a>)>,
    /// The members of `sure`, oldest first.
    trail: Vec<(ScopeId, Name<'a>)>,
    /// The reads of names that were sure neither in their own scope nor in the module.
    open_reads: Vec<(ScopeId, Name<'a>)>,
}

impl<'a> Scopes<'a> {
    pub fn new() -> Self {
        let mut scopes =
            Self { all: Vec::new(), current: MODULE, sure: HashSet::new(), trail: Vec::new(), open_reads: Vec::new() };
        scopes.enter(Kind::Module);
        scopes
    }

    /// Opens a scope, and returns the one to go back to.
    pub fn enter(&mut self, kind: Kind) -> ScopeId {
        let parent = std::mem::replace(&mut self.current, ScopeId(self.all.len()));
        self.all.push(Scope { kind, parent, bound: HashSet::new(), declared_global: HashSet::new() });
        parent
    }

    pub fn return_to(&mut self, scope: ScopeId) {
        self.current = scope;
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for binding in self.trail.drain(mark..) {
            self.sure.remove(&binding);
        }
    }

    pub fn bind(&mut self, name: &'a str) {
        self.declare_local(name);
        let binding = (self.current, normalise(name));
        if self.sure.insert(binding.clone()) {
            self.trail.push(binding);
        }
    }

    /// Makes a name belong to this scope without being sure that it has a value.
    pub fn declare_local(&mut self, name: &'a str) {
        self.all[self.current.0].bound.insert(normalise(name));
    }

    /// The target of `:=` belongs to the scope around any comprehensions, and is often skipped by `and` or `or`.
    pub fn declare_named_expression(&mut self, name: &'a str) {
        let mut scope = self.current;
        while self.all[scope.0].kind == Kind::Comprehension {
            scope = self.all[scope.0].parent;
        }
        self.all[scope.0].bound.insert(normalise(name));
    }

    pub fn declare_global(&mut self, name: &'a str) {
        self.all[self.current.0].declared_global.insert(normalise(name));
    }

    pub fn read(&mut self, name: &'a str) {
        let name = normalise(name);
        if [self.current, MODULE].into_iter().all(|scope| !self.sure.contains(&(scope, Cow::Borrowed(&name)))) {
            self.open_reads.push((self.current, name));
        }
    }

    pub fn reads_unbound(&self, name: &str) -> bool {
        let mut readers = self.open_reads.iter().filter(|(_, read)| read == name).peekable();
        if readers.peek().is_none() {
            return false;
        }
        // Whether a function nested in each scope would find the name in a function, and so not look for a global.
        let mut is_enclosed = Vec::with_capacity(self.all.len());
        for scope in &self.all {
            is_enclosed.push(match scope.kind {
                Kind::Module => false,
                Kind::Class => is_enclosed[scope.parent.0],
                _ if scope.declared_global.contains(name) => false,
                _ => scope.bound.contains(name) || is_enclosed[scope.parent.0],
            });
        }
        readers.any(|&(ScopeId(index), _)| {
            let scope = &self.all[index];
            // A class that binds a name anywhere falls back on the global, even inside a function that has it.
            let skips_functions = scope.bound.contains(name) || scope.declared_global.contains(name);
            !is_enclosed[index] || (scope.kind == Kind::Class && skips_functions)
        })
    }
}
