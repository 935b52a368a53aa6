use crate::{NEEDS_FALLBACK, allowed};

#[track_caller]
fn assert_names(code: &str, expected: &[&str]) {
    assert_eq!(allowed(code).preloaded_names, expected, "{code}");
    assert_eq!(allowed(&format!("{code}{NEEDS_FALLBACK}")).preloaded_names, expected, "{code}");
}

#[test]
fn all_ten_are_known_and_no_others() {
    let ten = ["pandas", "numpy", "requests", "json", "datetime", "os", "sys", "re", "math", "statistics"];
    assert_names(&format!("pd, time, {}", ten.join(", ")), &ten);
}

#[test]
fn a_read_that_might_find_nothing_is_reported() {
    for code in [
        "ｒｅ.compile('a')",
        "import re as regex\nre",
        "from re import sub\nre",
        "from m import *\nre",
        "re\nimport re",
        "re = re.compile('a')",
        "re += 1",
        "del re",
        "re: int\nre",
        "re.flag = 1",
        "a[re] = 1",
        "if a: import re\nre",
        "if a: import re\nelse: re",
        "try: import re\nexcept E: pass\nre",
        "for re in a: pass\nre",
        "with a: import re\nre",
        "a or (re := 1)\nre",
        "match a:\n case [re, re.X]: pass",
        "[re for re in re]",
        "[a for re in b]\nre",
        "def f(): return re",
        "def f(): import re\nre",
        "def f(re=re): pass",
        "def f(re) -> re: pass",
        "lambda re=re: 1",
        "@re\ndef re(): pass",
        "def f(re):\n def g():\n  global re\n  return lambda: re",
        "class C:\n re = 1\n def f(self): return re",
        "class C:\n re = 1\n x = [re for a in b]",
        "class C(metaclass=re): pass",
        "def f(re):\n class C: re = re",
        "f'{a:{re}}'",
        "f(k={**a[:re]})",
    ] {
        assert_names(code, &["re"]);
    }
}

#[test]
fn a_name_that_is_surely_the_codes_own_is_not() {
    for code in [
        "import re\nre",
        "import re.x\ndef f(): return re",
        "from m import x as re\nre",
        "a, [*re] = b\nre",
        "def re(): pass\nre",
        "if a:\n import re\n re",
        "for re in a: re",
        "with a as re: re",
        "try: pass\nexcept E as re: re",
        "match a:\n case {'k': [*re]} if re: re",
        "[re for re in a if re]",
        "def f(re): return lambda: re",
        "def f(*, re): re",
        "def f(**re): re",
        "def f():\n def g(): return re\n re = 1",
        "def f():\n [re := a for a in b]\n return re",
        "def f(re):\n def g():\n  nonlocal re\n  return re",
        "def f(re):\n class C: x = re",
        "def f[re](a: re): re",
        "class C:\n re = 1\n x = re",
        "a.re; f(re=1); 're'  # re",
    ] {
        assert_names(code, &[]);
    }
}
