//! What a variable holds as the code branches and loops.

use std::collections::BTreeMap;

use super::scopes::{Scopes, VariableId};
use crate::resolver::terms::TermId;

#[derive(Clone, Copy)]
pub struct State {
    pub held: Option<TermId>,
    /// The clock at the last binding that hides all earlier ones.
    pub bound_at: usize,
}

pub struct Loop {
    started_at: usize,
    /// The reads that a binding further down its body can reach.
    reads: Vec<usize>,
}

/// What a branch leaves in the variables that it binds.
pub type Bindings = BTreeMap<VariableId, Option<TermId>>;

impl Scopes<'_> {
    pub fn set(&mut self, variable: VariableId, held: Option<TermId>) {
        self.clock += 1;
        let before = std::mem::replace(&mut self.variables[variable].state, State { held, bound_at: self.clock });
        self.trail.push((variable, before));
    }

    pub fn flow_mark(&self) -> usize {
        self.trail.len()
    }

    pub fn undo_since(&mut self, mark: usize) -> Bindings {
        let mut bindings = Bindings::new();
        for (variable, before) in self.trail.drain(mark..).rev() {
            let undone = std::mem::replace(&mut self.variables[variable].state, before);
            bindings.entry(variable).or_insert(undone.held);
        }
        bindings
    }

    /// Goes on after one of two branches. What only one of them binds stays off the trail, or each enclosing branch
    /// would handle it again, and a long `elif` chain would take quadratic time.
    pub fn merge(&mut self, first: Bindings, mut second: Bindings) {
        for (variable, held) in first {
            match second.remove(&variable) {
                Some(other) => {
                    let held = self.either(held, other);
                    self.set(variable, held);
                }
                None => self.widen(variable, held),
            }
        }
        second.into_iter().for_each(|(variable, held)| self.widen(variable, held));
    }

    fn widen(&mut self, variable: VariableId, held: Option<TermId>) {
        self.variables[variable].state.held = self.either(self.variables[variable].state.held, held);
    }

    pub fn start_loop(&mut self) {
        self.loops.push(Loop { started_at: self.clock, reads: Vec::new() });
    }

    /// Leaves a read with the outermost loop that can come round to it without binding its variable on the way.
    pub fn watch_loop(&mut self, read: usize, variable: VariableId) {
        let bound_at = self.variables[variable].state.bound_at;
        let loops = &mut self.loops[self.all[self.current].outer_loops..];
        let around_binding = loops.partition_point(|open| open.started_at < bound_at);
        if let Some(open) = loops.get_mut(around_binding) {
            open.reads.push(read);
        }
    }

    pub fn end_loop(&mut self) {
        for read in self.loops.pop().into_iter().flat_map(|ended| ended.reads) {
            self.reads[read].held_later = self.variables[self.reads[read].variable].state.held;
        }
    }
}
