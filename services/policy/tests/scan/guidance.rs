use coilpen_proto::internal::ScanRequest;

use crate::{NEEDS_FALLBACK, scan};

fn broken_rules(request: &ScanRequest) -> Vec<String> {
    coilpen_policy::scan(request).violations.into_iter().map(|violation| violation.blocked_rule).collect()
}

#[test]
fn violations_come_in_source_order_with_libraries_first() {
    let violations =
        scan("import pwd\nos.fork(); eval(a); eval(b)\nglob.glob('/*')", &["glob", "ctypes.util"]).violations;
    let found: Vec<_> = violations.iter().map(|it| (&*it.blocked_rule, it.matched_line, it.matched_column)).collect();
    let expected = [
        ("native_ffi", 0, 0),
        ("account_enum", 1, 8),
        ("process_spawn", 2, 1),
        ("dynamic_code_execution", 2, 12),
        ("fs_probe", 3, 1),
    ];
    assert_eq!(found, expected);
    assert_eq!(violations[0].matched_code, "ctypes.util");
}

#[test]
fn a_reason_names_what_an_alias_stands_for() {
    let violations = scan("import os as o\no.system('ls')", &[]).violations;
    assert!(violations[0].reason.starts_with("`os.system` "), "{violations:?}");
}

#[test]
fn columns_count_characters() {
    for (code, line, column) in [
        ("é = '世界'; eval(é)", 1, 11),
        ("if a:\r\n\tb = f'é\\n{eval(c)}'", 2, 12),
        ("f'{a:>{eval(c)}}'", 1, 8),
        ("t'é{eval(c)}'", 1, 5),
        ("(object\n  .__subclasses__())", 2, 4),
        ("é = 1 ? 2", 1, 7),
    ] {
        for code in [code.to_owned(), format!("{code}{NEEDS_FALLBACK}")] {
            let violation = &scan(&code, &[]).violations[0];
            assert_eq!((violation.matched_line, violation.matched_column), (line, column), "{code}");
        }
    }
}

#[test]
fn only_the_first_hundred_violations_are_listed() {
    let violations = scan(&"eval(a)\nos.fork()\n".repeat(2000), &[]).violations;
    assert!(violations.iter().map(|violation| violation.matched_line).eq(1..=100));
}

#[test]
fn libraries_are_judged_even_if_the_code_does_not_parse() {
    let request = ScanRequest { code: "x x".into(), libraries: vec!["subprocess".into()], ..Default::default() };
    assert_eq!(broken_rules(&request), ["process_spawn", "syntax_error"]);
}

#[test]
fn a_disabled_rule_is_left_out_and_the_others_stay() {
    let disabled_rules = vec!["process_spawn".into(), "no_such_rule".into()];
    let request = ScanRequest { code: "import subprocess, pwd".into(), disabled_rules, ..Default::default() };
    assert_eq!(broken_rules(&request), ["account_enum"]);
}

#[test]
fn skipping_the_rules_still_reports_what_the_code_needs() {
    let code = "import subprocess\nsys.path".into();
    let response = coilpen_policy::scan(&ScanRequest { code, skip_rules: true, ..Default::default() });
    assert_eq!((response.violations, response.preloaded_names), (vec![], vec!["sys".to_owned()]));
    assert!(response.imports[0].unconditional && response.touches_import_system);
}

#[test]
fn syntax_is_checked_whatever_is_turned_off() {
    for code in ["x x", "len(x) = 3"] {
        let disabled_rules = vec!["syntax_error".into()];
        let request = ScanRequest { code: code.into(), skip_rules: true, disabled_rules, ..Default::default() };
        assert_eq!(broken_rules(&request), ["syntax_error"]);
    }
}
