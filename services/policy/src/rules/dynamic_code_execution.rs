//! Refuses running code that is made or loaded at run time, since no rule has read it.
//!
//! ```python
//! eval("1 + 1")
//! runpy.run_path("job.py")
//! importlib.import_module(name)    # with a literal name, it is judged as that import
//! ```

use super::{Fault, Match, Rule};
use crate::resolver::Resolver;

pub const RULE: Rule = Rule {
    id: "dynamic_code_execution",
    banned: &[(EVALUATORS, EVALUATES), (&["builtins.__import__"], IMPORTS_DIRECTLY), (LOADERS, LOADS)],
    watched: &["importlib.import_module", "types.CodeType", "types.FunctionType"],
    check,
};

const EVALUATORS: &[&str] = &[
    "builtins.compile",
    "builtins.eval",
    "builtins.exec",
    "code.InteractiveConsole",
    "code.InteractiveInterpreter",
    "code.compile_command",
    "code.interact",
    "codeop",
];

const LOADERS: &[&str] = &[
    "_frozen_importlib",
    "_frozen_importlib_external",
    "_imp",
    "imp",
    "importlib._bootstrap",
    "importlib._bootstrap_external",
    "importlib.machinery.ExtensionFileLoader",
    "importlib.machinery.FileFinder",
    "importlib.machinery.SourceFileLoader",
    "importlib.machinery.SourcelessFileLoader",
    "importlib.util.module_from_spec",
    "importlib.util.spec_from_file_location",
    "importlib.util.spec_from_loader",
    "runpy",
    "zipimport",
];

const EVALUATES: Fault = Fault {
    reason: "makes code at run time, where it cannot be checked",
    next_steps: &[
        "Write the code out directly. To choose an operation by name, look it up in a dict of functions.",
        "To turn text into data, use json.loads or ast.literal_eval. To check syntax, use ast.parse.",
        "For a formula over columns, use DataFrame.eval or DataFrame.query.",
    ],
};

const IMPORTS: Fault = Fault {
    reason: "imports a module that is chosen at run time, where it cannot be checked",
    next_steps: &[
        "Use an import statement, inside try and except ImportError if the module may be missing.",
        "To see what is installed, use importlib.util.find_spec(name) or importlib.metadata.version(name).",
    ],
};

const IMPORTS_DIRECTLY: Fault = Fault {
    reason: "is the interpreter's own import function, which code may not use directly",
    next_steps: &[
        "Use an import statement, or importlib.import_module with a literal name.",
        "To see what is installed, use importlib.util.find_spec(name) or importlib.metadata.version(name).",
    ],
};

const LOADS: Fault = Fault {
    reason: "loads code from a file, where it cannot be checked",
    next_steps: &["Put that code in the code that you send, or import it from an installed package."],
};

fn check(resolver: &Resolver) -> Vec<Match> {
    let matches = resolver.calls().iter().filter_map(|call| {
        let fault = match call.callee {
            "importlib.import_module" if !call.imports_literals => &IMPORTS,
            // Only calls: `isinstance(f, types.FunctionType)` is ordinary.
            "types.CodeType" | "types.FunctionType" => &EVALUATES,
            _ => return None,
        };
        Some(Match { name: call.callee, place: call.place, fault })
    });
    matches.collect()
}
