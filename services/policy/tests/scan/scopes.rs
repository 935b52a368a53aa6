use crate::{NEEDS_FALLBACK, refused_lines};

#[track_caller]
fn assert_lines(cases: &[(&str, &[i32])]) {
    for (code, lines) in cases {
        assert_eq!(refused_lines(code), *lines, "{code}");
        assert_eq!(refused_lines(&format!("{code}{NEEDS_FALLBACK}")), *lines, "{code}");
    }
}

#[test]
fn the_codes_own_binding_hides_a_built_in_or_a_preloaded_module() {
    assert_lines(&[
        ("def f(): return compile(a)\ndef compile(a): pass", &[]),
        ("def f(os): return lambda: os.system", &[]),
        ("def f():\n def g(): eval()\n eval = h", &[]),
        ("def f():\n global eval\n eval = g\nf()\neval()", &[]),
        ("[eval for eval in a if eval]", &[]),
        ("[lambda: os.system for os in a]", &[]),
        ("class C:\n def eval(self): pass\n run = eval", &[]),
        ("if a: eval = b\nelif c: eval = d\nelse: eval = e\neval()", &[]),
        ("if a: eval = b\nelse: raise c\neval()", &[]),
        ("try: from a import compile\nexcept E: compile = None\ncompile()", &[]),
        ("with a as f: exec = f.read()\nprint(exec)", &[]),
        ("match a:\n case {'os': os}: os.system", &[]),
        ("from re import *\ncompile('a')", &[]),
        ("from a import b as os\nos.fork", &[]),
        ("import platform as os\nos.system()", &[]),
        ("a = os\na = b\na.system", &[]),
        ("subprocess.run, pwd, ctypes", &[]),
    ]);
}

#[test]
fn a_binding_hides_nothing_where_it_does_not_reach() {
    assert_lines(&[
        ("eval(a)\ndef eval(a): pass", &[1]),
        ("eval = eval\neval(a)", &[1, 2]),
        ("if a: eval = b\neval(c)", &[2]),
        ("if a: eval = b\nelse: eval(c)", &[2]),
        ("if a: eval = b\ndef f(): eval(c)", &[2]),
        ("eval = a\ndel eval\neval(b)", &[3]),
        ("for a in b: eval = eval(a)", &[1]),
        ("def f(eval): pass\neval(a)", &[2]),
        ("def f(eval=eval): pass", &[1]),
        ("[a for eval in b]\neval(c)", &[2]),
        ("[eval for eval in eval(a)]", &[1]),
        ("class C:\n eval = a\n def f(self): eval(b)", &[3]),
        ("class C:\n eval = a\n b = [eval(c) for c in d]", &[3]),
        ("class C: a = eval(b)\neval = c", &[1]),
        ("def f(eval):\n def g():\n  global eval\n  eval(a)", &[4]),
        ("from math import *\neval(a)", &[2]),
    ]);
}

#[test]
fn an_alias_is_followed_across_scopes_branches_and_loops() {
    assert_lines(&[
        ("def f(): o.system(a)\nimport os as o", &[1]),
        ("def f():\n global o\n import os as o\ndef g(): o.fork()", &[4]),
        ("def f():\n o = None\n def g():\n  nonlocal o\n  o = os\n o.fork()", &[6]),
        ("[(o := os) for a in b]\no.fork()", &[2]),
        ("o = json\nif a: o = os\no.fork()", &[3]),
        ("o = json\nwhile a:\n o.fork()\n o = os", &[3]),
        ("a, b = os, json\na, b = b, a\na.fork()\nb.fork()", &[4]),
        ("a, *b, c = json, re, math, os\na.fork()\nc.fork()", &[3]),
        ("from os import *\nsystem(a)", &[2]),
        ("import os.path\nos.fork()", &[2]),
        ("import posix\nposix.fork()", &[2]),
        ("import random\nrandom._os.fork()", &[2]),
        ("ｅｖａｌ(a)\nｏｓ.ｆｏｒｋ()\nimport ｐｗｄ", &[1, 2, 3]),
    ]);
}

#[test]
fn a_root_is_proved_only_while_nothing_else_can_be_in_its_place() {
    assert_lines(&[
        ("from genesis import *\nos.listdir(BOT_GIT_PATH)", &[]),
        ("from genesis import BOT_GIT_PATH as a\nos.listdir(f'{a}/{b['c']}')", &[]),
        ("os.listdir(BOT_GIT_PATH)", &[1]),
        ("from genesis import BOT_GIT_PATH\nBOT_GIT_PATH = '/'\nos.listdir(BOT_GIT_PATH)", &[3]),
        ("import genesis\ngenesis.BOT_GIT_PATH = a\nos.listdir(genesis.BOT_GIT_PATH)", &[3]),
        ("def f(): os.listdir(os.environ['BOT_GIT_PATH'])\nos.environ['BOT_GIT_PATH'] = a", &[1]),
        ("a = 'b'\ndef f():\n global a\n a = c\nos.listdir(a)", &[5]),
        ("if not a: a = 'b'\nos.listdir(a)", &[2]),
        ("a = None\nif b: a = 'c'\nos.listdir(a)", &[]),
        ("a = ['b']\na.append(c)\nfor d in a: os.listdir(d)", &[3]),
        ("a = 'b'\na += '/../..'\nos.listdir(a)", &[3]),
        ("os.chdir('a')\nos.listdir('..')", &[]),
        ("os.chdir('/')", &[1]),
    ]);
}
