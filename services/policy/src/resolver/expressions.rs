//! Walks expressions, and the targets of assignments.

use rustpython_parser::ast::{self, Comprehension, Expr};

use super::{Resolver, scopes::Kind};
use crate::parse::descend;

impl<'a> Resolver<'a> {
    pub(super) fn expressions(&mut self, expressions: impl IntoIterator<Item = &'a Expr>) {
        expressions.into_iter().for_each(|expression| self.expression(expression));
    }

    pub(super) fn expression(&mut self, expression: &'a Expr) {
        descend(|| match expression {
            Expr::Name(name) => self.scopes.read(&name.id),
            Expr::Constant(_) => {}
            Expr::NamedExpr(named) => {
                self.expression(&named.value);
                named.target.as_name_expr().iter().for_each(|name| self.scopes.declare_named_expression(&name.id));
            }
            Expr::Lambda(lambda) => {
                self.defaults(&lambda.args);
                self.within_function(&lambda.args, |this| this.expression(&lambda.body));
            }
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::GeneratorExp(ast::ExprGeneratorExp { elt, generators, .. }) => {
                self.comprehension(generators, &[elt]);
            }
            Expr::DictComp(dict) => self.comprehension(&dict.generators, &[&dict.key, &dict.value]),
            Expr::Attribute(ast::ExprAttribute { value, .. })
            | Expr::Await(ast::ExprAwait { value, .. })
            | Expr::Starred(ast::ExprStarred { value, .. })
            | Expr::UnaryOp(ast::ExprUnaryOp { operand: value, .. })
            | Expr::YieldFrom(ast::ExprYieldFrom { value, .. }) => self.expression(value),
            Expr::BinOp(ast::ExprBinOp { left, right, .. })
            | Expr::Subscript(ast::ExprSubscript { value: left, slice: right, .. }) => {
                self.expressions([&**left, right]);
            }
            Expr::BoolOp(ast::ExprBoolOp { values: items, .. })
            | Expr::JoinedStr(ast::ExprJoinedStr { values: items, .. })
            | Expr::List(ast::ExprList { elts: items, .. })
            | Expr::Set(ast::ExprSet { elts: items, .. })
            | Expr::Tuple(ast::ExprTuple { elts: items, .. }) => self.expressions(items),
            Expr::IfExp(choice) => self.expressions([&*choice.test, &choice.body, &choice.orelse]),
            Expr::Dict(dict) => self.expressions(dict.keys.iter().flatten().chain(&dict.values)),
            Expr::Yield(expression) => self.expressions(expression.value.as_deref()),
            Expr::Compare(compare) => self.expressions([&*compare.left].into_iter().chain(&compare.comparators)),
            Expr::Call(call) => {
                self.expression(&call.func);
                self.expressions(call.args.iter().chain(call.keywords.iter().map(|keyword| &keyword.value)));
            }
            Expr::FormattedValue(field) => {
                self.expressions([&*field.value].into_iter().chain(field.format_spec.as_deref()));
            }
            Expr::Slice(slice) => {
                self.expressions([&slice.lower, &slice.upper, &slice.step].into_iter().filter_map(Option::as_deref));
            }
        });
    }

    pub(super) fn target(&mut self, target: &'a Expr) {
        for part in self.unpack(target) {
            match part {
                Expr::Name(name) => self.scopes.bind(&name.id),
                _ => self.expression(part),
            }
        }
    }

    /// A target that must already have a value, as with `+=` and `del`.
    pub(super) fn read_target(&mut self, target: &'a Expr) {
        for part in self.unpack(target) {
            self.expression(part);
            part.as_name_expr().iter().for_each(|name| self.scopes.declare_local(&name.id));
        }
    }

    /// Records and returns the single targets in `target`, from left to right.
    fn unpack(&mut self, target: &'a Expr) -> Vec<&'a Expr> {
        let (mut pending, mut parts) = (vec![target], Vec::new());
        while let Some(target) = pending.pop() {
            match target {
                Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                    pending.extend(elts.iter().rev());
                }
                Expr::Starred(starred) => pending.push(&starred.value),
                _ => parts.push(target),
            }
        }
        self.targets.extend(&parts);
        parts
    }

    fn comprehension(&mut self, generators: &'a [Comprehension], results: &[&'a Expr]) {
        // Only the first iterable is evaluated outside the comprehension's scope.
        self.expressions(generators.first().map(|first| &first.iter));
        self.within(Kind::Comprehension, |this| {
            for (index, generator) in generators.iter().enumerate() {
                this.expressions((index > 0).then_some(&generator.iter));
                this.target(&generator.target);
                this.expressions(&generator.ifs);
            }
            this.expressions(results.iter().copied());
        });
    }
}
