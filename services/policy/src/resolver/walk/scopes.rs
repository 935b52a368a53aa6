//! Scopes and their variables, as the walk meets them.
//!
//! A function's names are settled by its whole body, so a read is only recorded here, with what its own scope holds at
//! that moment. `link` gives it its meaning after the walk.

use std::{borrow::Cow, collections::HashMap};

use super::flow::{Loop, State};
use crate::{
    name::normalise,
    resolver::{
        PRELOADED,
        location::Location,
        terms::{Term, TermId, Terms},
        value::{self, Value},
        vocabulary::{Symbol, Vocabulary},
    },
};

pub type ScopeId = usize;
pub type VariableId = usize;

pub const MODULE: ScopeId = 0;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Module,
    Class,
    /// Also a lambda, and the scope that holds type parameters.
    Function,
    Comprehension,
}

pub struct Scope {
    pub kind: Kind,
    pub parent: ScopeId,
    /// Itself, or for a comprehension the scope that it runs as a part of.
    pub frame: ScopeId,
    /// Whether it is in a function, and so runs at a time that is not known.
    pub is_deferred: bool,
    /// How many of the open loops are outside its frame.
    pub outer_loops: usize,
    pub variables: Vec<VariableId>,
    pub reads: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Only read in this scope.
    Free,
    Local,
    Global,
    Nonlocal,
}

/// A name in one scope.
pub struct Variable<'a> {
    pub name: Cow<'a, str>,
    pub scope: ScopeId,
    /// The module's variable of the same name.
    pub global: VariableId,
    pub role: Role,
    /// What it is before the code binds it: a built-in, say, or a preloaded module.
    pub initial: Option<TermId>,
    pub state: State,
    /// Whether it is bound on every path to here. `del` is not followed, since it would remove a preloaded name too.
    pub is_sure: bool,
    /// All that its own scope binds it to.
    pub own_bindings: Option<TermId>,
    /// All that other scopes bind it to, through `global` or `nonlocal`.
    pub foreign_bindings: Option<TermId>,
}

pub struct Read {
    pub term: TermId,
    /// The variable of its frame.
    pub variable: VariableId,
    pub held: Option<TermId>,
    /// What that variable holds when a loop comes round again.
    pub held_later: Option<TermId>,
    pub held_by_module: Option<TermId>,
    pub is_sure: bool,
    pub is_sure_in_module: bool,
}

pub struct Scopes<'a> {
    vocabulary: &'a Vocabulary,
    pub terms: Terms<'a>,
    /// Each comes after its parent, and before its parent's next child.
    pub all: Vec<Scope>,
    pub current: ScopeId,
    pub variables: Vec<Variable<'a>>,
    pub globals: HashMap<Cow<'a, str>, VariableId>,
    others: HashMap<(ScopeId, VariableId), VariableId>,
    pub reads: Vec<Read>,
    /// The variables that are sure, oldest first.
    sure: Vec<VariableId>,
    /// Each binding, with the state that it replaced.
    pub trail: Vec<(VariableId, State)>,
    pub loops: Vec<Loop>,
    /// Counts bindings.
    pub clock: usize,
    /// False in code that is never reached, whose bindings carry no value.
    pub can_run: bool,
}

impl<'a> Scopes<'a> {
    pub fn new(vocabulary: &'a Vocabulary) -> Self {
        let mut scopes = Self {
            vocabulary,
            terms: Terms::new(),
            all: Vec::new(),
            current: MODULE,
            variables: Vec::new(),
            globals: HashMap::new(),
            others: HashMap::new(),
            reads: Vec::new(),
            sure: Vec::new(),
            trail: Vec::new(),
            loops: Vec::new(),
            clock: 0,
            can_run: true,
        };
        scopes.enter(Kind::Module);
        scopes
    }

    /// Opens a scope, and returns the one to go back to.
    pub fn enter(&mut self, kind: Kind) -> ScopeId {
        let parent = std::mem::replace(&mut self.current, self.all.len());
        let (frame, outer_loops) = match kind {
            Kind::Comprehension => (self.all[parent].frame, self.all[parent].outer_loops),
            _ => (self.current, self.loops.len()),
        };
        let is_deferred = kind == Kind::Function || self.all.get(parent).is_some_and(|parent| parent.is_deferred);
        self.all.push(Scope {
            kind,
            parent,
            frame,
            is_deferred,
            outer_loops,
            variables: Vec::new(),
            reads: Vec::new(),
        });
        parent
    }

    pub fn return_to(&mut self, scope: ScopeId) {
        self.current = scope;
    }

    pub fn sure_mark(&self) -> usize {
        self.sure.len()
    }

    pub fn doubt_since(&mut self, mark: usize) {
        self.sure.drain(mark..).for_each(|variable| self.variables[variable].is_sure = false);
    }

    /// Binds a global before the code starts.
    pub fn predefine(&mut self, name: &'a str, symbol: Symbol) {
        let variable = self.variable(MODULE, name);
        let term = Some(self.terms.add(Term::Symbol(symbol)));
        (self.variables[variable].initial, self.variables[variable].state.held) = (term, term);
    }

    pub fn bind(&mut self, name: &'a str, term: TermId) {
        let variable = self.bind_in(self.current, name, term);
        if !std::mem::replace(&mut self.variables[variable].is_sure, true) {
            self.sure.push(variable);
        }
    }

    /// The target of `:=` belongs to the scope around any comprehensions, and is often skipped by `and` or `or`.
    pub fn bind_named_expression(&mut self, name: &'a str, term: TermId) {
        self.bind_in(self.all[self.current].frame, name, term);
    }

    fn bind_in(&mut self, scope: ScopeId, name: &'a str, term: TermId) -> VariableId {
        let term = if self.can_run { term } else { TermId::NOTHING };
        let id = self.declare_in(scope, name, Role::Local);
        self.variables[id].own_bindings = self.either(self.variables[id].own_bindings, Some(term));
        self.set(id, Some(term));
        id
    }

    pub fn unbind(&mut self, name: &'a str) {
        let variable = self.declare_in(self.current, name, Role::Local);
        self.set(variable, self.variables[variable].initial);
    }

    /// Notes that the collection in `name` is given an item, if this scope has bound it.
    pub fn grow(&mut self, name: &'a str, key: TermId, item: TermId) {
        if !self.can_run {
            return;
        }
        let id = self.variable(self.all[self.current].frame, name);
        let Variable { state: State { held: Some(held), .. }, own_bindings: Some(own), .. } = self.variables[id] else {
            return;
        };
        self.variables[id].state.held = Some(self.terms.add(Term::Grown { collection: held, key, item }));
        self.variables[id].own_bindings = Some(self.terms.add(Term::Grown { collection: own, key, item }));
    }

    pub fn declare(&mut self, name: &'a str, role: Role) {
        self.declare_in(self.current, name, role);
    }

    fn declare_in(&mut self, scope: ScopeId, name: &'a str, role: Role) -> VariableId {
        let id = self.variable(scope, name);
        if self.variables[id].role == Role::Free {
            self.variables[id].role = role;
        }
        id
    }

    pub fn read(&mut self, name: &'a str) -> TermId {
        let id = self.variable(self.all[self.current].frame, name);
        let (variable, global) = (&self.variables[id], &self.variables[self.variables[id].global]);
        let read = Read {
            term: self.terms.add(Term::Known(Value::UNKNOWN)),
            variable: id,
            held: variable.state.held,
            held_later: None,
            held_by_module: global.state.held,
            is_sure: variable.is_sure,
            is_sure_in_module: global.is_sure,
        };
        let term = read.term;
        self.all[self.current].reads.push(self.reads.len());
        self.watch_loop(self.reads.len(), id);
        self.reads.push(read);
        if self.current == MODULE {
            // Code that reads a name which it has not bound expects the caller to supply it.
            self.variables[id].state.held.get_or_insert(TermId::UNKNOWN);
        }
        term
    }

    pub fn class_attributes(&self) -> impl Iterator<Item = Cow<'a, str>> {
        let is_attribute = |it: &&Variable| it.role == Role::Local && self.all[it.scope].kind == Kind::Class;
        self.variables.iter().filter(is_attribute).map(|variable| variable.name.clone())
    }

    pub fn either(&mut self, first: Option<TermId>, second: Option<TermId>) -> Option<TermId> {
        first.into_iter().chain(second).reduce(|first, second| self.terms.either(first, second))
    }

    fn variable(&mut self, scope: ScopeId, name: &'a str) -> VariableId {
        let name = normalise(name);
        let global = self.globals.get(&name).copied().unwrap_or_else(|| {
            let initial = self.initial(&name).map(|term| self.terms.add(term));
            self.globals.insert(name.clone(), self.variables.len());
            self.add_variable(name.clone(), MODULE, self.variables.len(), initial)
        });
        if scope == MODULE {
            return global;
        }
        self.others.get(&(scope, global)).copied().unwrap_or_else(|| {
            self.others.insert((scope, global), self.variables.len());
            self.add_variable(name, scope, global, None)
        })
    }

    fn add_variable(
        &mut self,
        name: Cow<'a, str>,
        scope: ScopeId,
        global: VariableId,
        initial: Option<TermId>,
    ) -> VariableId {
        self.all[scope].variables.push(self.variables.len());
        self.variables.push(Variable {
            name,
            scope,
            global,
            role: if scope == MODULE { Role::Local } else { Role::Free },
            initial,
            state: State { held: initial, bound_at: 0 },
            is_sure: false,
            own_bindings: None,
            foreign_bindings: None,
        });
        self.variables.len() - 1
    }

    fn initial(&self, name: &str) -> Option<Term<'a>> {
        let builtins = self.vocabulary.module("builtins");
        match name {
            "__builtins__" => Some(Term::Symbol(builtins)),
            // The runtime gives the code a bare name, so the folder around it is the current one.
            "__file__" => Some(Term::Known(Value::path(value::Kind::Text, Location::of_literal("code.py")))),
            _ if PRELOADED.contains(&name) => Some(Term::Symbol(self.vocabulary.module(name))),
            _ => self.vocabulary.member(builtins, name).map(Term::Symbol),
        }
    }
}
