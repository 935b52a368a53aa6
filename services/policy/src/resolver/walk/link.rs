//! Python's rules for which variable a name refers to, applied to every read once the walk is over.

use super::scopes::{Kind, MODULE, Read, Role, ScopeId, Scopes, VariableId};
use crate::resolver::{
    PRELOADED,
    terms::{Term, TermId, Terms},
};

/// The bindings that can reach a read.
type Sources = [Option<TermId>; 3];

impl<'a> Scopes<'a> {
    /// Returns the finished terms, and the preloaded names that might be read before the code has bound them.
    pub fn link(mut self) -> (Terms<'a>, Vec<&'static str>) {
        let owners = self.find_owners();
        let mut is_read_unbound = vec![false; self.variables.len()];
        for (index, scope, owner) in owners {
            let read = &self.reads[index];
            let (sources, may_be_unbound) = self.sources(read, scope, owner);
            is_read_unbound[self.variables[read.variable].global] |= may_be_unbound && !read.is_sure_in_module;
            if sources.iter().any(Option::is_some) {
                self.terms.replace(read.term, Term::Either(sources.map(|term| term.unwrap_or(TermId::NOTHING))));
            }
        }
        let is_needed = |name: &&str| self.globals.get(*name).is_some_and(|&global| is_read_unbound[global]);
        let preloaded_names = PRELOADED.into_iter().filter(is_needed).collect();
        (self.terms, preloaded_names)
    }

    /// Each read, with its scope and the nearest variable of its name that is not a class's. This also hands what
    /// `global` and `nonlocal` bind to its owner. A stack for each name spares a search through every enclosing scope.
    fn find_owners(&mut self) -> Vec<(usize, ScopeId, VariableId)> {
        let mut visible = vec![Vec::new(); self.variables.len()];
        let mut pushed: Vec<(ScopeId, VariableId)> = Vec::new();
        let mut owners = Vec::with_capacity(self.reads.len());
        for scope in 0..self.all.len() {
            while let Some((_, global)) = pushed.pop_if(|(pusher, _)| *pusher > self.all[scope].parent) {
                visible[global].pop();
            }
            for id in std::mem::take(&mut self.all[scope].variables) {
                let (role, global) = (self.variables[id].role, self.variables[id].global);
                let owner = match role {
                    Role::Free => continue,
                    Role::Local => id,
                    Role::Global => global,
                    Role::Nonlocal => visible[global].last().copied().unwrap_or(global),
                };
                if owner != id {
                    let bindings = self.either(self.variables[owner].foreign_bindings, self.variables[id].own_bindings);
                    self.variables[owner].foreign_bindings = bindings;
                }
                if matches!(self.all[scope].kind, Kind::Function | Kind::Comprehension) {
                    visible[global].push(owner);
                    pushed.push((scope, global));
                }
            }
            owners.extend(self.all[scope].reads.iter().map(|&read| {
                let global = self.variables[self.reads[read].variable].global;
                (read, scope, visible[global].last().copied().unwrap_or(global))
            }));
        }
        owners
    }

    /// Also says whether the read might get as far as the module's globals and find nothing of the code's there.
    fn sources(&self, read: &Read, scope: ScopeId, owner: VariableId) -> (Sources, bool) {
        let variable = &self.variables[read.variable];
        let is_in_class = self.all[variable.scope].kind == Kind::Class;
        // A comprehension sees its own targets first, and never the variables of a class around it.
        let skips_frame = self.variables[owner].scope > variable.scope || (is_in_class && scope != variable.scope);
        if skips_frame || variable.role == Role::Free {
            return (self.seen_from_afar(read, scope, owner), self.variables[owner].scope == MODULE);
        }
        // A class that binds a name anywhere falls back on the global, even inside a function that has it.
        let owner = if is_in_class && variable.role != Role::Nonlocal { variable.global } else { owner };
        let sources = match read.held {
            None if owner != read.variable => self.seen_from_afar(read, scope, owner),
            None => [read.held_later, variable.foreign_bindings, None],
            held => self.with_foreign_bindings(read.variable, held, read.held_later),
        };
        (sources, self.variables[owner].scope == MODULE && !read.is_sure)
    }

    /// What another scope's variable may hold. A function may run after any of its bindings, even a later one.
    fn seen_from_afar(&self, read: &Read, scope: ScopeId, owner: VariableId) -> Sources {
        let variable = &self.variables[owner];
        if variable.scope == MODULE && !self.all[scope].is_deferred {
            self.with_foreign_bindings(owner, read.held_by_module, None)
        } else {
            self.with_foreign_bindings(owner, variable.state.held, variable.own_bindings)
        }
    }

    /// A function that binds a global is taken to have run, if the name would otherwise be a built-in or unbound.
    fn with_foreign_bindings(&self, id: VariableId, held: Option<TermId>, other: Option<TermId>) -> Sources {
        let variable = &self.variables[id];
        let is_untouched = variable.own_bindings.is_none() || held == variable.initial;
        match variable.foreign_bindings {
            Some(foreign) if is_untouched => [Some(foreign), None, None],
            foreign => [held, other, foreign],
        }
    }
}
