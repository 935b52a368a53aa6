//! Each rule has a Python file in `tests/fixtures`. A line that ends in `# refused` must break that rule, one that ends
//! in `# refused: other` must break the other rule, and no further line may break any.

use crate::{NEEDS_FALLBACK, scan};

#[track_caller]
fn check(rule: &str, fixture: &str) {
    let marks = (1..).zip(fixture.lines()).filter_map(|(number, line)| {
        let (_, other_rule) = line.split_once("  # refused")?;
        Some((number, other_rule.strip_prefix(": ").unwrap_or(rule)))
    });
    let expected: Vec<_> = marks.collect();
    assert!(!expected.is_empty());
    for code in [fixture.to_owned(), format!("{fixture}{NEEDS_FALLBACK}")] {
        let violations = scan(&code, &[]).violations;
        let mut found: Vec<_> = violations.iter().map(|it| (it.matched_line, it.blocked_rule.as_str())).collect();
        found.dedup();
        assert_eq!(found, expected);
        for violation in &violations {
            let line = fixture.lines().nth(violation.matched_line as usize - 1);
            assert_eq!(Some(violation.matched_code.as_str()), line.map(str::trim));
            assert!(!violation.reason.is_empty() && !violation.next_steps.is_empty(), "{violation:?}");
        }
    }
}

macro_rules! fixtures {
    ($($rule:ident),*) => {$(
        #[test]
        fn $rule() {
            check(stringify!($rule), include_str!(concat!("../fixtures/", stringify!($rule), ".py")));
        }
    )*};
}

fixtures!(
    account_enum,
    builtins_access,
    dynamic_code_execution,
    escape_probe,
    fs_probe,
    native_ffi,
    process_spawn,
    sandbox_introspection,
    syntax_error,
    workspace_source_unreadable
);
