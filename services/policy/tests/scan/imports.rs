use coilpen_policy::scan;

use crate::NEEDS_FALLBACK;

fn imports(code: &str, libraries: &[&str]) -> Vec<String> {
    let response = scan(code, &libraries.iter().map(|&entry| entry.to_owned()).collect::<Vec<_>>());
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
        let response = scan("x x", &[entry.to_owned()]);
        let found: Vec<_> = response.violations.iter().map(|it| (it.matched_line, it.matched_code.as_str())).collect();
        assert_eq!(found, [(0, entry), (1, "x x")]);
        assert_eq!(response.violations[0].blocked_rule, "syntax_error");
        assert_eq!(response.imports, []);
    }
}
