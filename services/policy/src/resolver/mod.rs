//! The one walk over a tree, and what it finds out about names. Every name that it gives out is NFKC-normalised.

mod expressions;
mod scopes;
mod statements;

use std::borrow::Cow;

use rustpython_parser::ast::{Expr, Stmt};

use self::scopes::{Kind, Scopes};

/// An absolute import.
pub struct Import<'a> {
    pub module: Cow<'a, str>,
    pub offset: usize,
}

pub struct Resolver<'a> {
    scopes: Scopes<'a>,
    imports: Vec<Import<'a>>,
    targets: Vec<&'a Expr>,
}

impl<'a> Resolver<'a> {
    pub fn of(module: &'a [Stmt]) -> Self {
        let mut resolver = Self { scopes: Scopes::new(), imports: Vec::new(), targets: Vec::new() };
        resolver.block(module);
        resolver
    }

    /// The imports of every scope, in source order.
    pub fn imports(&self) -> &[Import<'a>] {
        &self.imports
    }

    /// Everything that is assigned to or deleted, with tuples and lists taken apart.
    pub fn targets(&self) -> &[&'a Expr] {
        &self.targets
    }

    /// Whether the code might read the global `name` before it has bound it.
    pub fn reads_unbound(&self, name: &str) -> bool {
        self.scopes.reads_unbound(name)
    }

    /// Walks code that might not run, or not to its end, so that what it binds is not sure afterwards.
    fn perhaps(&mut self, walk: impl FnOnce(&mut Self)) {
        let mark = self.scopes.mark();
        walk(self);
        self.scopes.forget_since(mark);
    }

    fn within(&mut self, kind: Kind, walk: impl FnOnce(&mut Self)) {
        let outer = self.scopes.enter(kind);
        self.perhaps(walk);
        self.scopes.return_to(outer);
    }
}
