//! Walks what is assigned to or deleted.

use rustpython_parser::ast::{self, Expr};

use super::Walker;
use crate::{
    name::normalise,
    resolver::terms::{Term, TermId},
};

impl<'a> Walker<'a> {
    pub(super) fn assign(&mut self, target: &'a Expr, value: TermId) {
        for (part, value) in self.unpack(target, value) {
            match part {
                Expr::Name(name) => self.scopes.bind(&name.id, value),
                _ => {
                    let term = self.expression(part);
                    self.store(part, term, value);
                }
            }
        }
    }

    /// `target += operand`, and the like.
    pub(super) fn update(&mut self, assignment: &'a ast::StmtAugAssign) {
        for (part, _) in self.unpack(&assignment.target, TermId::UNKNOWN) {
            let before = self.expression(part);
            // An invalid target has several parts, and is refused whatever the operand holds.
            let operand =
                if std::ptr::eq(part, &*assignment.target) { self.expression(&assignment.value) } else { before };
            let after = self.operation(before, assignment.op, operand);
            match part {
                Expr::Name(name) => self.scopes.bind(&name.id, after),
                _ => self.store(part, before, after),
            }
        }
    }

    pub(super) fn delete(&mut self, target: &'a Expr) {
        for (part, _) in self.unpack(target, TermId::UNKNOWN) {
            self.expression(part);
            part.as_name_expr().iter().for_each(|name| self.scopes.unbind(&name.id));
        }
    }

    /// Assigns to an attribute or a subscript, whose own term is `term`.
    fn store(&mut self, target: &'a Expr, term: TermId, value: TermId) {
        self.add(Term::Overwritten(term));
        match target {
            Expr::Attribute(attribute) => self.own_attributes.push(normalise(&attribute.attr)),
            Expr::Subscript(subscript) => {
                let key = if let Term::Subscript(_, key) = self.scopes.terms[term] { key } else { TermId::UNKNOWN };
                subscript.value.as_name_expr().iter().for_each(|name| self.scopes.grow(&name.id, key, value));
            }
            _ => {}
        }
    }

    /// Records and returns the single targets in `target`, from left to right, each with its share of `value`.
    fn unpack(&mut self, target: &'a Expr, value: TermId) -> Vec<(&'a Expr, TermId)> {
        let (mut pending, mut parts) = (vec![(target, value)], Vec::new());
        while let Some((target, value)) = pending.pop() {
            match target {
                Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                    let star = elts.iter().position(Expr::is_starred_expr);
                    for (index, element) in elts.iter().enumerate().rev() {
                        pending.push((element, self.share(value, index, elts.len(), star)));
                    }
                }
                Expr::Starred(starred) => pending.push((&starred.value, value)),
                _ => parts.push((target, value)),
            }
        }
        self.targets.extend(parts.iter().map(|&(part, _)| part));
        parts
    }

    /// What the target at `index`, of `count`, gets of `value`.
    fn share(&mut self, value: TermId, index: usize, count: usize, star: Option<usize>) -> TermId {
        match &self.scopes.terms[value] {
            _ if star == Some(index) => value,
            Term::Sequence(items) if items.len() >= count => {
                items[if star.is_some_and(|star| star < index) { index + items.len() - count } else { index }]
            }
            _ => self.add(Term::Item(value)),
        }
    }
}
