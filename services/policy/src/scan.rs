//! One scan, from text to verdict.

use std::collections::HashSet;

use coilpen_proto::internal::{Import, ScanResponse};

use crate::{
    name, parse,
    resolver::Resolver,
    rules::{self, syntax_error},
    source::Source,
};

/// The modules that a run may use without importing them.
const PRELOADED: [&str; 10] =
    ["pandas", "numpy", "requests", "json", "datetime", "os", "sys", "re", "math", "statistics"];

/// Scans `code`, which will run after `libraries` are imported. The time taken is in proportion to their size.
pub fn scan(code: &str, libraries: &[String]) -> ScanResponse {
    let source = Source::new(code);
    let mut violations = syntax_error::check_libraries(libraries);
    let modules = libraries.iter().filter(|entry| name::is_dotted(entry));
    let mut imports: Vec<_> = modules.map(|entry| Import { module: name::normalise(entry).into(), line: 0 }).collect();
    let mut preloaded_names = Vec::new();

    let parsed = parse::with_tree(&source, |tree| {
        let resolver = Resolver::of(tree);
        violations.extend(rules::check(&resolver));
        imports.extend(
            resolver
                .imports()
                .iter()
                .map(|import| Import { module: import.module.to_string(), line: source.line_number(import.offset) }),
        );
        preloaded_names.extend(PRELOADED.into_iter().filter(|name| resolver.reads_unbound(name)).map(str::to_owned));
    });
    violations.extend(parsed.err().map(syntax_error::unparsed));

    violations.sort_by_key(|violation| violation.place.offset());
    let mut seen = HashSet::new();
    imports.retain(|import| seen.insert(import.module.clone()));
    let violations = violations.into_iter().map(|violation| violation.into_guidance(&source)).collect();
    ScanResponse { violations, imports, preloaded_names }
}
