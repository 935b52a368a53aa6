//! Walks statements in the order that they run.

use rustpython_parser::ast::{self, Arguments, ExceptHandler, Expr, Pattern, Stmt, TypeParam};

use super::{
    Walker,
    imports::cannot_fail,
    scopes::{Kind, Role},
};
use crate::{
    parse::descend,
    resolver::terms::{Term, TermId},
};

impl<'a> Walker<'a> {
    pub(super) fn block(&mut self, statements: &'a [Stmt]) {
        self.blocks += 1;
        for statement in statements {
            descend(|| self.statement(statement));
        }
        self.blocks -= 1;
    }

    fn statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(ast::StmtFunctionDef {
                name, args, body, decorator_list, returns, type_params, ..
            })
            | Stmt::AsyncFunctionDef(ast::StmtAsyncFunctionDef {
                name,
                args,
                body,
                decorator_list,
                returns,
                type_params,
                ..
            }) => {
                self.expressions(decorator_list);
                self.defaults(args);
                self.generic(type_params, |this| this.function(args, returns.as_deref(), body));
                self.scopes.bind(name, TermId::UNKNOWN);
            }
            Stmt::ClassDef(class) => {
                self.expressions(&class.decorator_list);
                self.generic(&class.type_params, |this| {
                    this.expressions(class.bases.iter().chain(class.keywords.iter().map(|keyword| &keyword.value)));
                    this.within(Kind::Class, |this| this.block(&class.body));
                });
                self.scopes.bind(&class.name, TermId::UNKNOWN);
            }
            Stmt::TypeAlias(alias) => {
                self.assign(&alias.name, TermId::UNKNOWN);
                self.generic(&alias.type_params, |this| _ = this.expression(&alias.value));
            }
            Stmt::Assign(assignment) => {
                let value = self.expression(&assignment.value);
                assignment.targets.iter().for_each(|target| self.assign(target, value));
            }
            Stmt::AugAssign(assignment) => self.update(assignment),
            Stmt::AnnAssign(assignment) => {
                let value = assignment.value.as_deref().map(|value| self.expression(value));
                self.expression(&assignment.annotation);
                match (assignment.target.as_ref(), value) {
                    (target, Some(value)) => self.assign(target, value),
                    (Expr::Name(name), None) if assignment.simple => self.scopes.declare(&name.id, Role::Local),
                    (target, None) => _ = self.expression(target),
                }
            }
            Stmt::Delete(deletion) => deletion.targets.iter().for_each(|target| self.delete(target)),
            Stmt::For(ast::StmtFor { target, iter, body, orelse, .. })
            | Stmt::AsyncFor(ast::StmtAsyncFor { target, iter, body, orelse, .. }) => {
                let iterable = self.expression(iter);
                let item = self.add(Term::Item(iterable));
                self.repeatedly(|this| {
                    this.assign(target, item);
                    this.block(body);
                });
                self.perhaps(|this| this.block(orelse));
            }
            Stmt::While(statement) => {
                self.repeatedly(|this| {
                    this.expression(&statement.test);
                    this.block(&statement.body);
                });
                self.perhaps(|this| this.block(&statement.orelse));
            }
            Stmt::If(statement) => self.choice(statement),
            // A context manager can swallow an exception, so its body may stop anywhere.
            Stmt::With(ast::StmtWith { items, body, .. }) | Stmt::AsyncWith(ast::StmtAsyncWith { items, body, .. }) => {
                self.probably(|this| {
                    for item in items {
                        let manager = this.expression(&item.context_expr);
                        item.optional_vars.iter().for_each(|target| this.assign(target, manager));
                    }
                    this.block(body);
                });
            }
            Stmt::Match(statement) => {
                self.expression(&statement.subject);
                for case in &statement.cases {
                    self.perhaps(|this| {
                        this.pattern(&case.pattern);
                        this.expressions(case.guard.as_deref());
                        this.block(&case.body);
                    });
                }
            }
            Stmt::Try(ast::StmtTry { body, handlers, orelse, finalbody, .. })
            | Stmt::TryStar(ast::StmtTryStar { body, handlers, orelse, finalbody, .. }) => {
                self.probably(|this| this.block(body));
                let can_run = self.scopes.can_run;
                self.scopes.can_run &= !body.iter().all(cannot_fail);
                handlers.iter().for_each(|handler| self.handler(handler));
                self.scopes.can_run = can_run;
                self.probably(|this| this.block(orelse));
                self.block(finalbody);
            }
            Stmt::Import(import) => self.import(import),
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::Global(global) => global.names.iter().for_each(|name| self.scopes.declare(name, Role::Global)),
            Stmt::Nonlocal(outer) => outer.names.iter().for_each(|name| self.scopes.declare(name, Role::Nonlocal)),
            Stmt::Return(statement) => _ = self.expressions(statement.value.as_deref()),
            Stmt::Raise(raise) => _ = self.expressions(raise.exc.as_deref().into_iter().chain(raise.cause.as_deref())),
            Stmt::Assert(assert) => _ = self.expressions([&*assert.test].into_iter().chain(assert.msg.as_deref())),
            Stmt::Expr(statement) => _ = self.expression(&statement.value),
            Stmt::Pass(_) | Stmt::Break(_) | Stmt::Continue(_) => {}
        }
    }

    fn choice(&mut self, ast::StmtIf { test, body, orelse, .. }: &'a ast::StmtIf) {
        self.expression(test);
        // If one branch does not reach the next statement, the other has run by then.
        if gives_up(body) {
            self.branch(|this| this.block(body));
            self.probably(|this| this.block(orelse));
        } else if gives_up(orelse) {
            self.probably(|this| this.block(body));
            self.branch(|this| this.block(orelse));
        } else {
            let (first, second) = (self.branch(|this| this.block(body)), self.branch(|this| this.block(orelse)));
            self.scopes.merge(first, second);
        }
    }

    fn function(&mut self, arguments: &'a Arguments, returns: Option<&'a Expr>, body: &'a [Stmt]) {
        self.expressions(parameters(arguments).filter_map(|parameter| parameter.annotation.as_deref()).chain(returns));
        self.within_function(arguments, |this| this.block(body));
    }

    pub(super) fn defaults(&mut self, arguments: &'a Arguments) {
        self.expressions(named_parameters(arguments).filter_map(|parameter| parameter.default.as_deref()));
    }

    pub(super) fn within_function<T>(&mut self, arguments: &'a Arguments, body: impl FnOnce(&mut Self) -> T) {
        self.within(Kind::Function, |this| {
            parameters(arguments).for_each(|parameter| this.scopes.bind(&parameter.arg, TermId::UNKNOWN));
            body(this);
        });
    }

    /// Walks a definition inside the scope of its type parameters, if it has any.
    fn generic(&mut self, parameters: &'a [TypeParam], definition: impl FnOnce(&mut Self)) {
        if parameters.is_empty() {
            return definition(self);
        }
        self.within(Kind::Function, |this| {
            for parameter in parameters {
                let (name, bound) = match parameter {
                    TypeParam::TypeVar(parameter) => (&parameter.name, parameter.bound.as_deref()),
                    TypeParam::ParamSpec(parameter) => (&parameter.name, None),
                    TypeParam::TypeVarTuple(parameter) => (&parameter.name, None),
                };
                this.scopes.bind(name, TermId::UNKNOWN);
                this.expressions(bound);
            }
            definition(this);
        });
    }

    fn handler(&mut self, ExceptHandler::ExceptHandler(handler): &'a ExceptHandler) {
        self.perhaps(|this| {
            this.expressions(handler.type_.as_deref());
            handler.name.iter().for_each(|name| this.scopes.bind(name, TermId::UNKNOWN));
            this.block(&handler.body);
        });
    }

    fn pattern(&mut self, pattern: &'a Pattern) {
        let (mut pending, mut captures) = (vec![pattern], Vec::new());
        while let Some(pattern) = pending.pop() {
            match pattern {
                Pattern::MatchValue(pattern) => _ = self.expression(&pattern.value),
                Pattern::MatchSingleton(_) => {}
                Pattern::MatchSequence(ast::PatternMatchSequence { patterns, .. })
                | Pattern::MatchOr(ast::PatternMatchOr { patterns, .. }) => pending.extend(patterns),
                Pattern::MatchMapping(pattern) => {
                    self.expressions(&pattern.keys);
                    pending.extend(&pattern.patterns);
                    captures.extend(&pattern.rest);
                }
                Pattern::MatchClass(pattern) => {
                    self.expression(&pattern.cls);
                    pending.extend(pattern.patterns.iter().chain(&pattern.kwd_patterns));
                }
                Pattern::MatchStar(pattern) => captures.extend(&pattern.name),
                Pattern::MatchAs(pattern) => {
                    pending.extend(pattern.pattern.as_deref());
                    captures.extend(&pattern.name);
                }
            }
        }
        // Names are bound only once the whole pattern has matched.
        captures.into_iter().for_each(|name| self.scopes.bind(name, TermId::UNKNOWN));
    }
}

fn gives_up(block: &[Stmt]) -> bool {
    matches!(block.last(), Some(Stmt::Raise(_) | Stmt::Return(_)))
}

fn named_parameters(arguments: &Arguments) -> impl Iterator<Item = &ast::ArgWithDefault> {
    arguments.posonlyargs.iter().chain(&arguments.args).chain(&arguments.kwonlyargs)
}

fn parameters(arguments: &Arguments) -> impl Iterator<Item = &ast::Arg> {
    let named = named_parameters(arguments).map(|parameter| &parameter.def);
    named.chain(arguments.vararg.as_deref()).chain(arguments.kwarg.as_deref())
}
