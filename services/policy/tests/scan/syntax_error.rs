use crate::{NEEDS_FALLBACK, allowed, refused};

#[test]
fn a_refusal_names_the_line_its_code_and_the_fault() {
    for (code, line, matched, fault) in [
        ("total = 1\nif total\n    pass\n", 2, "if total", "`:`"),
        ("print 'a'", 1, "print 'a'", "statements"),
        ("x = 1\n  y = 2\n", 2, "y = 2", "indent"),
        ("x = 1\nprint('a)\ny = 2\n", 2, "print('a)", "quote"),
        ("x = f(1,\n  2\ny = 3\n", 1, "x = f(1,", "'(' was never closed"),
        ("x = [1, 2", 1, "x = [1, 2", "'[' was never closed"),
        ("def f():\n", 1, "def f():", "indented block"),
        ("x = 1\nlen(x) = 3\n", 2, "len(x) = 3", "assigned"),
        ("for a, 1 in b: pass", 1, "for a, 1 in b: pass", "assigned"),
        ("f(a=1, a=2)", 1, "f(a=1, a=2)", "repeated"),
        ("def f(a, a): pass", 1, "def f(a, a): pass", "duplicate"),
        ("x = t'{a}'\ny = é ? 1\n", 2, "y = é ? 1", "?"),
        ("x = f'{a:x\ny}'", 1, "x = f'{a:x", "newlines"),
        ("lazy import a", 1, "lazy import a", "3.15"),
        ("x = 1\ny = 'a\0'\n", 2, "y = 'a\u{fffd}'", "NUL"),
        ("\u{feff}x = 1", 1, "\u{feff}x = 1", "byte order mark"),
        ("if a:\n\tb\n        c\n", 3, "c", "indent"),
    ] {
        let violation = refused(code);
        assert_eq!((violation.matched_line, violation.matched_code.as_str()), (line, matched), "{violation:?}");
        assert!(violation.reason.contains(fault) && !violation.reason.contains("may be valid"), "{violation:?}");
    }
}

#[test]
fn lines_end_at_lf_crlf_and_cr_and_nowhere_else() {
    for ending in ["\n", "\r\n", "\r"] {
        let violation = refused(&["a = '\u{2028}\u{b}\u{85}'", "\u{c}", "b = 1 + \\", " 2", "c c", "d"].join(ending));
        assert_eq!((violation.matched_line, violation.matched_code.as_str()), (5, "c c"), "{ending:?}");
    }
}

#[test]
fn a_long_line_is_cut_around_the_fault() {
    let violation = refused(&format!("x = [{0} oops oops, {0}]", "'é', ".repeat(1000)));
    assert!(violation.matched_code.contains("oops oops"), "{violation:?}");
    assert!(violation.matched_code.starts_with('…') && violation.matched_code.ends_with('…'));
}

#[test]
fn odd_white_space_that_cpython_accepts_is_allowed() {
    for code in ["", "# only", "\u{c}x = 1", "if a:\n\tb\n\tc", "if a:\n  \tb\n  \tc", "if a:\n b\n \t# c\n d", "a\n  "]
    {
        allowed(code);
        allowed(&format!("{code}{NEEDS_FALLBACK}"));
    }
}

#[test]
fn a_coding_line_has_no_effect() {
    // Decoded as UTF-7, the comment would end at `+AAo-`.
    assert_eq!(allowed("# coding: utf-7\n# +AAo-import os\né = 1\n").imports, []);
    allowed("# coding: no-such-codec\n");
}
