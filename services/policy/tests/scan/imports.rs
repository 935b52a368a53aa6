use crate::{NEEDS_FALLBACK, allowed, scan};

fn imports(code: &str, libraries: &[&str]) -> Vec<String> {
    let response = scan(code, libraries);
    assert_eq!(response.violations, []);
    response.imports.iter().map(|import| format!("{}:{}", import.module, import.line)).collect()
}

#[test]
fn absolute_imports_of_every_scope_are_reported_once_in_order() {
    let code = "\
import a.b as c, d
from e.f import g
from . import h
from .i import j
def k():
    class L:
        try: import m
        except E: import n
        finally: import d
match x:
    case 1:
        with y: from o import *
'import p'  # import q
";
    for code in [code.to_owned(), format!("{code}{NEEDS_FALLBACK}")] {
        assert_eq!(imports(&code, &[]), ["a.b:1", "d:1", "e.f:2", "m:7", "n:8", "o:12"]);
    }
}

#[test]
fn names_are_normalised_and_libraries_come_first() {
    assert_eq!(imports("import ｏｓ . path, json", &["ｊson", "a.type", "json"]), ["json:0", "a.type:0", "os.path:1"]);
}

#[test]
fn a_library_that_is_not_a_dotted_name_is_refused_at_line_zero() {
    for entry in ["", "scikit-learn", "a b", "a.", ".a", "1a", "a;import b", "class", "pandas==2", " a"] {
        let response = scan("x x", &[entry]);
        let found: Vec<_> = response.violations.iter().map(|it| (it.matched_line, it.matched_code.as_str())).collect();
        assert_eq!(found, [(0, entry), (1, "x x")]);
        assert_eq!(response.violations[0].blocked_rule, "syntax_error");
        assert_eq!(response.imports, []);
    }
}

#[test]
fn an_import_is_unconditional_only_if_no_run_can_succeed_without_it() {
    let unconditional = |code: &str| -> Vec<_> {
        let imports = scan(code, &["library"]).imports.into_iter().filter(|import| import.unconditional);
        imports.map(|import| format!("{}:{}", import.module, import.line)).collect()
    };
    assert_eq!(unconditional("import a; from b.c import d\nsys.exit()"), ["library:0", "a:1", "b.c:1"]);
    assert_eq!(unconditional("if x: import a\nimport a\nimport a"), ["library:0", "a:2"]);
    assert_eq!(unconditional("exit = 1; print(exit); door.exit()\nimport a"), ["library:0", "a:2"]);
    for code in [
        "if x: import a",
        "try: import a\nfinally: import b",
        "with x: import a",
        "for x in y: import a",
        "while x: import a",
        "match x:\n case 1: import a",
        "def f(): import a",
        "class C: import a",
        "if x: sys.exit(0)\nimport a",
        "if x: raise SystemExit\nimport a",
        "def f(): quit()\nf()\nimport a",
        "stop = os._exit\nimport a",
    ] {
        assert_eq!(unconditional(code), ["library:0"], "{code}");
    }
}

#[test]
fn touching_the_import_system_is_seen_under_any_name() {
    for code in [
        "sys.path.append('a')",
        "import sys as s\ndef f(): s.modules['a'] = 1",
        "from sys import meta_path as finders",
        "from sys import *\npath.append('a')",
        "getattr(sys, 'path')",
        "os.sys.path",
        "import site",
    ] {
        assert!(allowed(code).touches_import_system, "{code}");
    }
    assert!(scan("", &["site"]).touches_import_system);
    for code in ["sys.version, os.path, site, 'sys.path'", "def f(sys): sys.path", "from sys import *"] {
        assert!(!allowed(code).touches_import_system, "{code}");
    }
}
