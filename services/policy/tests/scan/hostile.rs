//! An overflowed stack aborts the process, so each of these fails loudly if a bound is wrong.

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{NEEDS_FALLBACK, allowed, refused};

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
        |if |else |for | in |def |class |lambda |match |case |type |import |from | as |try:|except |with |yield |@"
        .split('|')
        .collect();
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..20_000 {
        let code: String = (0..random.random_range(1..10)).map(|_| *words.choose(&mut random).unwrap()).collect();
        for violation in coilpen_policy::scan(&code, &[]).violations {
            let lines = code.split(['\n', '\r']).count() as i32;
            assert!((1..=lines).contains(&violation.matched_line), "{code:?}: {violation:?}");
        }
    }
}
