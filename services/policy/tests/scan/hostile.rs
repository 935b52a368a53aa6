//! An overflowed stack aborts the process, so each of these fails loudly if a bound is wrong.

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{NEEDS_FALLBACK, allowed, refused, refused_lines, scan};

/// Each makes a tree one level deeper for each repeat of its middle.
const CHAINS: &[[&str; 3]] = &[
    ["x = 1", "+1", ""],
    ["x = a", ".b", ""],
    ["x = a", "()", ""],
    ["x = a", "[0]", ""],
    ["x = ", "-", "1"],
    ["x = ", "not ", "1"],
    ["x = ", "2**", "1"],
    ["x = ", "a if b else ", "1"],
    ["x = ", "lambda a, b: ", "1"],
    ["if a: pass\n", "elif a: b, c\n", ""],
];

fn chain([start, middle, end]: [&str; 3], length: usize) -> String {
    format!("{start}{}{end}", middle.repeat(length))
}

#[test]
fn endless_chains_are_refused_with_the_limit() {
    for parts in CHAINS {
        for before in ["\n\n", NEEDS_FALLBACK] {
            let violation = refused(&format!("{before}{}", chain(*parts, 100_000)));
            assert!(violation.reason.contains("more than 30000 operations"), "{parts:?}: {violation:?}");
            assert!(violation.matched_line == 3 || violation.matched_code.starts_with("elif"), "{violation:?}");
        }
    }
}

#[test]
fn chains_just_within_the_limit_are_scanned_even_on_a_small_stack() {
    let scan_all = || {
        for parts in CHAINS {
            let code = chain(*parts, 29_990);
            assert_eq!(allowed(&format!("{code}\nos")).preloaded_names, ["os"]);
        }
        for parts in [CHAINS[0], CHAINS[4]] {
            let code = chain(parts, 29_990);
            allowed(&format!("{NEEDS_FALLBACK}{code}"));
            assert_eq!(refused(&format!("{code}\n?")).matched_line, 2);
        }
        allowed(&format!("{}a{} = f'{{{}1}}'", "[".repeat(499), "]".repeat(499), "-".repeat(1990)));
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(scan_all).unwrap().join().unwrap();
}

#[test]
fn endless_nesting_is_refused_with_the_limit() {
    let blocks = (0..600).map(|depth| format!("{}if a:\n", " ".repeat(depth))).collect();
    let brackets = ["(", "[", "{", "f(", "[)", "f'{"].map(|opening| opening.repeat(100_000));
    for code in brackets.into_iter().chain([blocks]) {
        assert!(refused(&code).reason.contains("more than 500 levels"), "{code:.20}");
    }
}

#[test]
fn depth_cannot_hide_in_an_f_string_or_across_brackets() {
    let in_field = format!("f'{{1{}}}'", "+1".repeat(100_000));
    let in_layers = format!("{}1{}", "(".repeat(20), format!("{})", "+1".repeat(5000)).repeat(20));
    for code in [in_field, in_layers, "lambda a, b=".repeat(100_000), "yield a, ".repeat(100_000)] {
        assert!(refused(&code).reason.contains("more than 30000 operations"), "{code:.20}");
    }
}

#[test]
fn length_without_depth_is_allowed() {
    allowed(&format!("x = [{}]", "-1, ".repeat(31_000)));
    allowed(&"if a: -b\nelif c: d\n".repeat(31_000));
    allowed(&format!("x = '{0}', {0}", "7".repeat(1_000_000)));
}

#[test]
fn oversized_source_is_refused_with_the_limit() {
    assert!(refused(&"#".repeat((8 << 20) + 1)).reason.contains("8 MiB"));
}

#[test]
fn arbitrary_text_gets_a_verdict_that_points_into_it() {
    let words: Vec<_> = "a|os|é|1|1.|0x|'|\"|'''|f'|t\"|rb'|{|}|(|)|[|]|:|,|=|:=|*|**|.|!r|\\|#|\n|\r|\n |\t|\u{c}| |;\
        |if |else |for | in |def |class |lambda |match |case |type |import |from | as |try:|except |with |yield |@\
        |eval|.system|open(|.listdir(|'/'|'..'|/|+|%|del |global "
        .split('|')
        .collect();
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..20_000 {
        let code: String = (0..random.random_range(1..10)).map(|_| *words.choose(&mut random).unwrap()).collect();
        for violation in scan(&code, &[]).violations {
            let lines = code.split(['\n', '\r']).count() as i32;
            assert!((1..=lines).contains(&violation.matched_line), "{code:?}: {violation:?}");
            let columns = code.chars().count() as i32 + 1;
            assert!((1..=columns).contains(&violation.matched_column), "{code:?}: {violation:?}");
        }
    }
}

#[test]
fn a_hundred_thousand_closed_brackets_are_refused_with_the_limit() {
    let code = format!("{}eval{}", "(".repeat(100_000), ")".repeat(100_000));
    assert!(refused(&code).reason.contains("more than 500 levels"));
}

/// Each of these takes tens of millions of steps if a part of the resolver is quadratic.
#[test]
fn names_are_followed_to_the_end_of_huge_programs() {
    const COUNT: usize = 10_000;
    let numbered = |line: fn(usize) -> String| (0..COUNT).map(line).collect::<String>();
    for code in [
        format!("a0 = os\n{}a{COUNT}.fork()", numbered(|n| format!("a{} = a{n}\n", n + 1))),
        format!("if x: a = os\n{}a.fork()", numbered(|n| format!("elif x: a = b{n} = a\n"))),
        format!("a = os\nwhile x:\n{}a.fork()", numbered(|n| format!(" if a: a = b{n}\n"))),
        format!("{}a.fork()\ndef f():\n global a; a = os", numbered(|_| "def f(): global a; a = [a] and a\n".into())),
        format!("{}[{}os.fork()]", "lambda a: ".repeat(COUNT), numbered(|n| format!("b{n}, "))),
        format!("a = '{}'\n{}os.fork()", "a/".repeat(COUNT * 10), "getattr(os, a), open(a + a)\n".repeat(COUNT)),
        format!("{}fork()", "if x: from os import *\n".repeat(COUNT)),
    ] {
        let line = code.lines().position(|line| line.contains("fork()")).unwrap() + 1;
        assert_eq!(refused_lines(&code), [line as i32], "{code:.60}");
    }
}

#[test]
fn values_that_never_settle_get_a_verdict() {
    assert_eq!(refused_lines("a = ['a']\nwhile a:\n a = [a, a + a, f'{a}/..']\n os.fork()"), [4]);
}
