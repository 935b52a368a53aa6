use crate::allowed;

/// Each reads `os` in the place that a careless rewrite would lose.
const SCRIPTS: &[&str] = &[
    r#"f"{d["a"]} {os}""#,
    r#"f"{f"{f"{os}"}"}""#,
    r#"f"{'\n'.join(os)}""#,
    "f'{a # why\n + os}'",
    "f'{a!r:{b:{os}}}' f'{d['k']}'",
    "f'{ os = !r }' 'plain' f'{d['k']}'",
    "f'{(os)}{d['k']}{(lambda: 1)()}{*a,}'",
    "x = (f'{os}'\n  f'{a}')\ny = f'{d['k']}'",
    "if a:\n  b\nf'{os['k']}'.strip()",
    "t'{os}'",
    "rt'\\{a:>{os}}' t'b'",
    "t'{f'{os}'}'",
    "def f[T = os](): pass",
    "def f[T: os = (int)](): pass",
    "class C[*Ts = *os]: pass",
    "type A[**P = [os], T = t''] = int",
    "try: pass\nexcept A, os: pass",
    "try: pass\nexcept* (A), (os): pass",
    "x[*a or os]",
    "match os,:\n  case 1: pass",
    "match *a, b:\n  case 1 if t'{os}': pass",
    "match[os]: int = 1",
    "match = case = type = lazy = os; t''",
    "t''; match = os; match.x",
    "if t'': match = os",
    "if a: type X = os",
    "x = 1.if os else 2 if 1else 0; t''",
    "x = 1 if 1.else os",
    "\u{1e290} = os",
    "f'{os:\n}'",
    "f'{a:>10\n  # why\n {os}} {b:x\n}'; f'{c:\n}'",
    "f'{a for a in os}'; x[*a or b]",
    "f'{a if b else c for a, d in e if os for g in h!r:>{i for i in j}} { {k for k in l} }'\nif a:\n  \tb",
    "async def f(): return f'{a async for a in os}', x[*a or b]",
];

#[test]
fn newer_constructs_are_allowed_with_their_expressions_in_sight() {
    for script in SCRIPTS {
        assert_eq!(allowed(script).preloaded_names, ["os"], "{script}");
    }
}

#[test]
fn rewriting_keeps_every_line_in_its_place() {
    for script in SCRIPTS {
        let imports = allowed(&format!("{script}\nimport last")).imports;
        assert_eq!(imports[0].line as usize, script.lines().count() + 1, "{script}");
    }
}

#[test]
fn the_text_of_a_rewritten_string_does_not_become_code() {
    assert!(allowed(r#"t"os \" + sys + \" {{re}} {a:math}" t'\\'"#).preloaded_names.is_empty());
}

#[test]
fn a_long_template_is_scanned_to_its_end() {
    assert_eq!(allowed(&format!("f'''{}{{os}}'''", "<p>{a}</p>\n".repeat(1000))).preloaded_names, ["os"]);
}

#[test]
fn a_bare_generator_in_a_long_template_keeps_its_own_scope() {
    let code = format!("f'''{}{{re for re in os if re}}'''", "text\n".repeat(1000));
    assert_eq!(allowed(&code).preloaded_names, ["os"]);
}
