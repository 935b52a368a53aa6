//! Which modules the code needs, and how sure that is.

use std::collections::HashMap;

use coilpen_proto::internal::Import;

use crate::{resolver::Resolver, source::Source, violation::Place};

/// These can end a program without an error, before it reaches a later import.
const EXITS: &[&str] =
    &["builtins.SystemExit", "builtins.exit", "builtins.quit", "os._exit", "sys.exit", "unittest.main"];

/// These can make a module importable that the environment lacks.
const IMPORT_SYSTEM: &[&str] =
    &["site", "sys.meta_path", "sys.modules", "sys.path", "sys.path_hooks", "sys.path_importer_cache"];

pub fn names() -> impl Iterator<Item = &'static str> {
    EXITS.iter().chain(IMPORT_SYSTEM).copied()
}

/// Each imported module once, in order of first appearance.
pub fn imports(resolver: &Resolver, source: &Source) -> Vec<Import> {
    // An exit inside a function counts from where it is written, since any later line may call the function.
    let first_exit = EXITS.iter().filter_map(|name| resolver.mentions(name).first()).min();
    let (mut imports, mut indexes) = (Vec::<Import>::new(), HashMap::new());
    for import in resolver.imports() {
        let (line, unconditional) = match import.place {
            Place::Library(_) => (0, true),
            Place::Code(offset) => {
                (source.line_number(offset), import.is_top_level && first_exit.is_none_or(|exit| import.place < *exit))
            }
        };
        let index = *indexes.entry(&import.module).or_insert_with(|| {
            imports.push(Import { module: import.module.to_string(), line, unconditional });
            imports.len() - 1
        });
        if unconditional && !imports[index].unconditional {
            (imports[index].line, imports[index].unconditional) = (line, true);
        }
    }
    imports
}

pub fn touches_import_system(resolver: &Resolver) -> bool {
    IMPORT_SYSTEM.iter().any(|name| !resolver.mentions(name).is_empty())
}
