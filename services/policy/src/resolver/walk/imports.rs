//! Walks imports, and the entries of `libraries`.

use std::borrow::Cow;

use rustpython_parser::ast::{Expr, Ranged, Stmt, StmtImport, StmtImportFrom};

use super::Walker;
use crate::{
    name::{self, normalise},
    resolver::{
        Import,
        terms::{Term, TermId},
        vocabulary::Symbol,
    },
    violation::Place,
};

/// Of modules in the vocabulary. A short line binds dozens of names, so without a limit it could fill memory.
const MOST_STAR_IMPORTS: usize = 256;

/// What `from genesis import` finds in every run.
const GENESIS_NAMES: &[&str] = &[
    "*",
    "BOT_GIT_PATH",
    "BOT_REPOS_PATH",
    "BOT_SCRATCH_PATH",
    "GENESIS_MISSION_REPO_PATH",
    "REQUIRED_CHECK_CONTEXT",
    "sanitize_path",
    "scan_id",
];

impl<'a> Walker<'a> {
    pub(super) fn libraries(&mut self, libraries: &'a [String]) {
        for (index, entry) in libraries.iter().enumerate().filter(|(_, entry)| name::is_dotted(entry)) {
            self.load(normalise(entry), Place::Library(index));
            let package = first_name(entry);
            self.scopes.predefine(package, self.vocabulary.module(&normalise(package)));
        }
    }

    pub(super) fn import(&mut self, import: &'a StmtImport) {
        for alias in &import.names {
            let module = self.load(normalise(&alias.name), Place::Code(alias.start().into()));
            let (name, symbol) = match &alias.asname {
                Some(name) => (name.as_str(), module),
                None => (first_name(&alias.name), self.vocabulary.module(&normalise(first_name(&alias.name)))),
            };
            let term = self.add(Term::Symbol(symbol));
            self.scopes.bind(name, term);
        }
    }

    pub(super) fn import_from(&mut self, import: &'a StmtImportFrom) {
        let absolute = import.module.as_ref().filter(|_| import.level.is_none_or(|level| level.to_u32() == 0));
        let module = absolute.map(|module| self.load(normalise(module), Place::Code(import.start().into())));
        let owner = module.map_or(TermId::UNKNOWN, |module| self.add(Term::Symbol(module)));
        for alias in &import.names {
            if alias.name.as_str() == "*" {
                module.into_iter().for_each(|module| self.import_all(module));
            } else {
                let place = Place::Code(alias.start().into());
                let term = self.add_spot(Term::Attribute(owner, normalise(&alias.name)), place);
                self.scopes.bind(alias.asname.as_ref().unwrap_or(&alias.name), term);
            }
        }
    }

    fn import_all(&mut self, module: Symbol) {
        let members = self.vocabulary.members(module);
        self.star_imports += usize::from(!members.is_empty());
        if self.star_imports <= MOST_STAR_IMPORTS {
            for &(name, member) in members.iter().filter(|(name, _)| !name.starts_with('_')) {
                let term = self.add(Term::Symbol(member));
                self.scopes.bind(name, term);
            }
        }
    }

    /// Importing a module imports the packages around it too.
    fn load(&mut self, module: Cow<'a, str>, place: Place) -> Symbol {
        for symbol in self.vocabulary.along(&module) {
            self.add_spot(Term::Symbol(symbol), place);
        }
        let symbol = self.vocabulary.module(&module);
        self.imports.push(Import { module, place, is_top_level: self.blocks <= 1 });
        symbol
    }
}

/// Whether a statement only takes things from `genesis`, which every run has.
pub(super) fn cannot_fail(statement: &Stmt) -> bool {
    let is_known = |name: &str| GENESIS_NAMES.contains(&name);
    match statement {
        Stmt::Import(import) => import.names.iter().all(|alias| alias.name.as_str() == "genesis"),
        Stmt::ImportFrom(import) => {
            import.module.as_deref() == Some("genesis")
                && import.level.is_none_or(|level| level.to_u32() == 0)
                && import.names.iter().all(|alias| is_known(&alias.name))
        }
        Stmt::Assign(assignment) => {
            assignment.targets.iter().all(|target| target.is_name_expr())
                && match &*assignment.value {
                    Expr::Constant(_) => true,
                    Expr::Name(name) => is_known(&name.id),
                    Expr::Attribute(member) => {
                        member.value.as_name_expr().is_some_and(|owner| owner.id.as_str() == "genesis")
                            && is_known(&member.attr)
                    }
                    _ => false,
                }
        }
        _ => false,
    }
}

/// `import a.b` binds `a`.
fn first_name(dotted: &str) -> &str {
    dotted.split('.').next().unwrap_or(dotted)
}
