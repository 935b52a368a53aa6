//! Programs made at random, in which a value is handed from name to name and then used.

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{NEEDS_FALLBACK, refused_lines};

/// Each gives NEW the value of OLD. What follows a step that ends in `:` is indented under it.
const STEPS: &[&str] = &[
    "NEW = OLD",
    "NEW: object = OLD",
    "other = NEW = OLD",
    "print(NEW := OLD)",
    "other, NEW = unknown, OLD",
    "[*other, (NEW, more)] = 1, 2, (OLD, unknown)",
    "NEW = unknown; NEW = OLD",
    "other = OLD; NEW = other; other = unknown",
    "NEW = OLD if unknown else None",
    "NEW = None or OLD",
    "NEW = [OLD][0]",
    "NEW = next(item for item in (OLD,))",
    "NEW = OLD; [unknown for NEW in unknown]; lambda NEW: NEW",
    "if unknown: NEW = OLD\nelse: NEW = OLD",
    "try: NEW = OLD\nexcept Exception: NEW = None",
    "class Other: OLD = unknown\nNEW = OLD",
    "for NEW in [OLD]:",
    "while NEW := OLD:",
    "NEW = OLD\ndef inner():",
    "NEW = OLD\nwith unknown:",
];

/// Starts from `first` and ends with `last`, in which NEW is the final name.
fn program(random: &mut StdRng, first: &str, last: &str) -> String {
    let (mut code, mut indent) = (format!("name0 = {first}"), String::from("\n"));
    let count = random.random_range(0..8);
    for (index, step) in STEPS.choose_multiple(random, count).chain([&last]).enumerate() {
        // CPython reads the full-width letters as the plain ones.
        let old = format!("{}{index}", if random.random() { "name" } else { "ｎａｍｅ" });
        code += &format!("\n{step}").replace('\n', &indent).replace("OLD", &old);
        code = code.replace("NEW", &format!("name{}", index + usize::from(index < count)));
        indent.extend(step.ends_with(':').then_some(' '));
    }
    code
}

/// Whether `last` is refused must depend on `first` alone, whatever comes between.
fn check(seed: u64, refused_first: &str, allowed_first: &str, last: &str) {
    let mut random = StdRng::seed_from_u64(seed);
    for _ in 0..300 {
        let tail = if random.random() { "" } else { NEEDS_FALLBACK };
        let code = program(&mut random, refused_first, last);
        assert_eq!(refused_lines(&format!("{code}{tail}")), [code.lines().count() as i32], "{code}");
        let code = program(&mut random, allowed_first, last);
        assert_eq!(refused_lines(&format!("{code}{tail}")), [0; 0], "{code}");
    }
}

#[test]
fn a_module_is_known_under_any_chain_of_names() {
    check(1, "os", "sys.modules['platform']", "NEW.system()");
}

#[test]
fn a_root_is_proved_through_any_chain_of_names() {
    check(2, "supplied", "os.environ['BOT_SCRATCH_PATH']", "os.listdir(NEW)");
}

#[test]
fn a_literal_is_known_through_any_chain_of_names() {
    check(3, "'/etc/hosts'", "'etc/hosts'", "open(NEW)");
}
