//! One scan, from text to verdict.

use std::sync::LazyLock;

use coilpen_proto::internal::{ScanRequest, ScanResponse};
use rustpython_parser::ast::Stmt;

use crate::{
    needs, parse,
    resolver::{Resolver, Vocabulary},
    rules::{self, syntax_error},
    source::Source,
    violation,
};

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(vocabulary);
static CHECKS_VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| vocabulary().for_checks());

fn vocabulary() -> Vocabulary {
    Vocabulary::new(rules::names().chain(needs::names()))
}

/// Scans code, which will run after its `libraries` are imported. The time taken is in proportion to their size.
pub fn scan(request: &ScanRequest) -> ScanResponse {
    let source = Source::new(&request.code);
    let mut violations = syntax_error::check_libraries(&request.libraries);
    let mut response = ScanResponse::default();

    let mut inspect = |tree: &[Stmt]| {
        let vocabulary = if request.is_check { &CHECKS_VOCABULARY } else { &VOCABULARY };
        let resolver = Resolver::of(tree, &request.libraries, vocabulary);
        violations.extend(syntax_error::check(&resolver));
        if !request.skip_rules {
            violations.extend(rules::check(&resolver, &request.disabled_rules));
        }
        response.imports = needs::imports(&resolver, &source);
        response.preloaded_names = resolver.preloaded_names().map(str::to_owned).collect();
        response.touches_import_system = needs::touches_import_system(&resolver);
    };
    if let Err(failure) = parse::with_tree(&source, &mut inspect) {
        // The libraries can be judged all the same.
        inspect(&[]);
        violations.push(syntax_error::unparsed(failure));
    }

    response.violations = violation::report(violations, &source, &request.libraries);
    response
}
