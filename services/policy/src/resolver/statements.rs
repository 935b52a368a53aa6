//! Walks statements in the order that they run.

use rustpython_parser::ast::{self, Arguments, ExceptHandler, Expr, Pattern, Ranged, Stmt, TypeParam};

use super::{Import, Resolver, scopes::Kind};
use crate::{name::normalise, parse::descend};

impl<'a> Resolver<'a> {
    pub(super) fn block(&mut self, statements: &'a [Stmt]) {
        for statement in statements {
            descend(|| self.statement(statement));
        }
    }

    fn branch(&mut self, statements: &'a [Stmt]) {
        self.perhaps(|this| this.block(statements));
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
                self.scopes.bind(name);
            }
            Stmt::ClassDef(class) => {
                self.expressions(&class.decorator_list);
                self.generic(&class.type_params, |this| {
                    this.expressions(class.bases.iter().chain(class.keywords.iter().map(|keyword| &keyword.value)));
                    this.within(Kind::Class, |this| this.block(&class.body));
                });
                self.scopes.bind(&class.name);
            }
            Stmt::TypeAlias(alias) => {
                self.target(&alias.name);
                self.generic(&alias.type_params, |this| this.expression(&alias.value));
            }
            Stmt::Assign(assignment) => {
                self.expression(&assignment.value);
                assignment.targets.iter().for_each(|target| self.target(target));
            }
            Stmt::AugAssign(assignment) => {
                self.read_target(&assignment.target);
                self.expression(&assignment.value);
            }
            Stmt::AnnAssign(assignment) => {
                self.expressions(assignment.value.as_deref());
                self.expression(&assignment.annotation);
                match assignment.target.as_ref() {
                    target if assignment.value.is_some() => self.target(target),
                    Expr::Name(name) if assignment.simple => self.scopes.declare_local(&name.id),
                    target => self.expression(target),
                }
            }
            Stmt::Delete(deletion) => deletion.targets.iter().for_each(|target| self.read_target(target)),
            Stmt::For(ast::StmtFor { target, iter, body, orelse, .. })
            | Stmt::AsyncFor(ast::StmtAsyncFor { target, iter, body, orelse, .. }) => {
                self.expression(iter);
                self.perhaps(|this| {
                    this.target(target);
                    this.block(body);
                });
                self.branch(orelse);
            }
            Stmt::If(ast::StmtIf { test, body, orelse, .. })
            | Stmt::While(ast::StmtWhile { test, body, orelse, .. }) => {
                self.expression(test);
                self.branch(body);
                self.branch(orelse);
            }
            // A context manager can swallow an exception, so its body may stop anywhere.
            Stmt::With(ast::StmtWith { items, body, .. }) | Stmt::AsyncWith(ast::StmtAsyncWith { items, body, .. }) => {
                self.perhaps(|this| {
                    for item in items {
                        this.expression(&item.context_expr);
                        item.optional_vars.iter().for_each(|target| this.target(target));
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
                self.branch(body);
                handlers.iter().for_each(|handler| self.handler(handler));
                self.branch(orelse);
                self.block(finalbody);
            }
            Stmt::Import(import) => {
                for alias in &import.names {
                    self.imports.push(Import { module: normalise(&alias.name), offset: alias.start().into() });
                    self.scopes.bind(bound_name(alias));
                }
            }
            Stmt::ImportFrom(import) => {
                if let Some(module) = &import.module
                    && import.level.is_none_or(|level| level.to_u32() == 0)
                {
                    self.imports.push(Import { module: normalise(module), offset: import.start().into() });
                }
                import.names.iter().for_each(|alias| self.scopes.bind(bound_name(alias)));
            }
            Stmt::Global(global) => global.names.iter().for_each(|name| self.scopes.declare_global(name)),
            Stmt::Return(statement) => self.expressions(statement.value.as_deref()),
            Stmt::Raise(raise) => self.expressions(raise.exc.as_deref().into_iter().chain(raise.cause.as_deref())),
            Stmt::Assert(assert) => self.expressions([&*assert.test].into_iter().chain(assert.msg.as_deref())),
            Stmt::Expr(statement) => self.expression(&statement.value),
            // A nonlocal name belongs to some function, whichever it is.
            Stmt::Nonlocal(_) | Stmt::Pass(_) | Stmt::Break(_) | Stmt::Continue(_) => {}
        }
    }

    fn function(&mut self, arguments: &'a Arguments, returns: Option<&'a Expr>, body: &'a [Stmt]) {
        self.expressions(parameters(arguments).filter_map(|parameter| parameter.annotation.as_deref()).chain(returns));
        self.within_function(arguments, |this| this.block(body));
    }

    pub(super) fn defaults(&mut self, arguments: &'a Arguments) {
        self.expressions(named_parameters(arguments).filter_map(|parameter| parameter.default.as_deref()));
    }

    pub(super) fn within_function(&mut self, arguments: &'a Arguments, body: impl FnOnce(&mut Self)) {
        self.within(Kind::Function, |this| {
            parameters(arguments).for_each(|parameter| this.scopes.bind(&parameter.arg));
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
                this.scopes.bind(name);
                this.expressions(bound);
            }
            definition(this);
        });
    }

    fn handler(&mut self, ExceptHandler::ExceptHandler(handler): &'a ExceptHandler) {
        self.perhaps(|this| {
            this.expressions(handler.type_.as_deref());
            handler.name.iter().for_each(|name| this.scopes.bind(name));
            this.block(&handler.body);
        });
    }

    fn pattern(&mut self, pattern: &'a Pattern) {
        let (mut pending, mut captures) = (vec![pattern], Vec::new());
        while let Some(pattern) = pending.pop() {
            match pattern {
                Pattern::MatchValue(pattern) => self.expression(&pattern.value),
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
        captures.into_iter().for_each(|name| self.scopes.bind(name));
    }
}

/// `import a.b` binds `a`.
fn bound_name(alias: &ast::Alias) -> &str {
    let name = alias.asname.as_ref().unwrap_or(&alias.name);
    name.split('.').next().unwrap_or(name)
}

fn named_parameters(arguments: &Arguments) -> impl Iterator<Item = &ast::ArgWithDefault> {
    arguments.posonlyargs.iter().chain(&arguments.args).chain(&arguments.kwonlyargs)
}

fn parameters(arguments: &Arguments) -> impl Iterator<Item = &ast::Arg> {
    let named = named_parameters(arguments).map(|parameter| &parameter.def);
    named.chain(arguments.vararg.as_deref()).chain(arguments.kwarg.as_deref())
}
