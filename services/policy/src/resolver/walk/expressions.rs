//! Walks expressions, and returns the term of each.

use std::collections::HashMap;

use rustpython_parser::ast::{self, Comprehension, Constant, Expr, Operator, Ranged};

use super::{Walker, scopes::Kind};
use crate::{
    name::normalise,
    parse::descend,
    resolver::{
        Attribute,
        terms::{Call, Dict, Term, TermId, is_spec_of_number_or_date},
        value::Value,
    },
    violation::Place,
};

impl<'a> Walker<'a> {
    /// Walks the parts of something whose own value is not followed.
    pub(super) fn expressions(&mut self, expressions: impl IntoIterator<Item = &'a Expr>) -> TermId {
        for expression in expressions {
            self.expression(expression);
        }
        TermId::UNKNOWN
    }

    pub(super) fn expression(&mut self, expression: &'a Expr) -> TermId {
        let place = Place::Code(expression.start().into());
        descend(|| match expression {
            Expr::Name(name) => {
                let term = self.scopes.read(&name.id);
                self.spots.push((term, place));
                term
            }
            Expr::Constant(constant) => self.constant(&constant.value),
            Expr::NamedExpr(named) => {
                let value = self.expression(&named.value);
                named.target.as_name_expr().iter().for_each(|name| self.scopes.bind_named_expression(&name.id, value));
                value
            }
            Expr::Lambda(lambda) => {
                self.defaults(&lambda.args);
                self.within_function(&lambda.args, |this| this.expression(&lambda.body));
                TermId::UNKNOWN
            }
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::GeneratorExp(ast::ExprGeneratorExp { elt, generators, .. }) => {
                self.comprehension(generators, &[elt])
            }
            Expr::DictComp(dict) => self.comprehension(&dict.generators, &[&dict.key, &dict.value]),
            Expr::Attribute(attribute) => self.attribute(attribute),
            Expr::Subscript(subscript) => {
                let (owner, key) = (self.expression(&subscript.value), self.expression(&subscript.slice));
                let term =
                    if subscript.slice.is_slice_expr() { Term::Slice(owner) } else { Term::Subscript(owner, key) };
                self.add_spot(term, place)
            }
            Expr::Call(call) => self.call(call),
            Expr::BinOp(operation) => {
                let (left, right) = (self.expression(&operation.left), self.expression(&operation.right));
                self.operation(left, operation.op, right)
            }
            Expr::BoolOp(operation) => {
                let operands = self.each(&operation.values);
                match operation.op {
                    // `and` gives an earlier operand only if that is empty or false.
                    ast::BoolOp::And => operands.last().copied().unwrap_or(TermId::UNKNOWN),
                    ast::BoolOp::Or => {
                        operands.into_iter().fold(TermId::NOTHING, |a, b| self.scopes.terms.either(a, b))
                    }
                }
            }
            Expr::IfExp(choice) => {
                self.expression(&choice.test);
                let (first, second) = (self.expression(&choice.body), self.expression(&choice.orelse));
                self.scopes.terms.either(first, second)
            }
            Expr::Starred(starred) => {
                let collection = self.expression(&starred.value);
                self.add(Term::Item(collection))
            }
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. }) => {
                let items = self.each(elts);
                let is_exact = !expression.is_set_expr() && !elts.iter().any(Expr::is_starred_expr);
                self.add(if is_exact { Term::Sequence(items) } else { Term::Collection(items) })
            }
            Expr::Dict(dict) => self.dict(dict),
            Expr::JoinedStr(string) => {
                let pieces = self.each(&string.values);
                self.add(Term::Pieces(pieces))
            }
            Expr::FormattedValue(field) => {
                let value = self.expression(&field.value);
                self.expressions(field.format_spec.as_deref());
                let spec = field.format_spec.as_deref().and_then(|spec| match &spec.as_joined_str_expr()?.values[..] {
                    [only] => string(only),
                    _ => None,
                });
                if spec.is_some_and(is_spec_of_number_or_date) { TermId::NUMBER } else { value }
            }
            Expr::Await(ast::ExprAwait { value, .. })
            | Expr::UnaryOp(ast::ExprUnaryOp { operand: value, .. })
            | Expr::YieldFrom(ast::ExprYieldFrom { value, .. }) => self.expressions([&**value]),
            Expr::Yield(expression) => self.expressions(expression.value.as_deref()),
            Expr::Compare(compare) => self.expressions([&*compare.left].into_iter().chain(&compare.comparators)),
            Expr::Slice(slice) => {
                self.expressions([&slice.lower, &slice.upper, &slice.step].into_iter().filter_map(Option::as_deref))
            }
        })
    }

    pub(super) fn operation(&mut self, left: TermId, operator: Operator, right: TermId) -> TermId {
        match operator {
            Operator::Add => self.add(Term::Add(left, right)),
            Operator::Div => self.add(Term::Divide(left, right)),
            Operator::Mod => self.add(Term::Modulo(left, right)),
            // No string or path has these.
            Operator::Sub | Operator::FloorDiv | Operator::Pow => TermId::NUMBER,
            _ => TermId::UNKNOWN,
        }
    }

    fn each(&mut self, expressions: impl IntoIterator<Item = &'a Expr>) -> Vec<TermId> {
        expressions.into_iter().map(|expression| self.expression(expression)).collect()
    }

    fn dict(&mut self, dict: &'a ast::ExprDict) -> TermId {
        let (mut items, mut by_key) = (Vec::new(), HashMap::new());
        for (key, value) in dict.keys.iter().zip(&dict.values) {
            items.extend(key.as_ref().map(|key| self.expression(key)));
            let value = self.expression(value);
            items.push(value);
            by_key.extend(key.as_ref().and_then(string).map(|key| (key, value)));
        }
        self.add(Term::Dict(Box::new(Dict { items, by_key })))
    }

    fn constant(&mut self, constant: &'a Constant) -> TermId {
        let text = match constant {
            Constant::None => return TermId::NOTHING,
            Constant::Str(text) => Some(text.as_str()),
            Constant::Bytes(bytes) => str::from_utf8(bytes).ok(),
            _ => return TermId::NUMBER,
        };
        text.map_or(TermId::UNKNOWN, |text| self.add(Term::Known(Value::literal(text))))
    }

    fn attribute(&mut self, attribute: &'a ast::ExprAttribute) -> TermId {
        let owner = self.expression(&attribute.value);
        let name = normalise(&attribute.attr);
        if attribute.value.is_attribute_expr()
            && let Some(previous) = self.attributes.last_mut()
        {
            previous.next = Some(name.clone());
        }
        // In a chain that spans lines, the name's own line is the one to report.
        let place = Place::Code(usize::from(attribute.end()).saturating_sub(attribute.attr.len()));
        self.attributes.push(Attribute { name: name.clone(), place, next: None });
        self.add_spot(Term::Attribute(owner, name), Place::Code(attribute.start().into()))
    }

    fn call(&mut self, call: &'a ast::ExprCall) -> TermId {
        let callee = self.expression(&call.func);
        let positional = self.each(&call.args);
        let mut keywords = Vec::new();
        for keyword in &call.keywords {
            let value = self.expression(&keyword.value);
            keywords.extend(keyword.arg.as_ref().map(|name| (normalise(name), value)));
        }
        if let (Expr::Attribute(method), Some(&last)) = (&*call.func, positional.last())
            && let Expr::Name(owner) = &*method.value
        {
            match method.attr.as_str() {
                "add" | "append" | "appendleft" | "insert" => self.scopes.grow(&owner.id, TermId::UNKNOWN, last),
                "extend" => {
                    let item = self.add(Term::Item(last));
                    self.scopes.grow(&owner.id, TermId::UNKNOWN, item);
                }
                _ => {}
            }
        }
        let (offset, can_run) = (call.start().into(), self.scopes.can_run);
        self.add_spot(Term::Call(Box::new(Call { callee, positional, keywords, offset, can_run })), Place::Code(offset))
    }

    fn comprehension(&mut self, generators: &'a [Comprehension], results: &[&'a Expr]) -> TermId {
        // Only the first iterable is evaluated outside the comprehension's scope.
        let mut first = generators.first().map(|first| self.expression(&first.iter));
        let items = self.within(Kind::Comprehension, |this| {
            for generator in generators {
                let iterable = first.take().unwrap_or_else(|| this.expression(&generator.iter));
                let item = this.add(Term::Item(iterable));
                this.assign(&generator.target, item);
                this.expressions(&generator.ifs);
            }
            this.each(results.iter().copied())
        });
        self.add(Term::Collection(items))
    }
}

fn string(expression: &Expr) -> Option<&str> {
    expression.as_constant_expr()?.value.as_str().map(String::as_str)
}
