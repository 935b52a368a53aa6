//! Refuses the ways from the code's own objects to everything else in the interpreter.
//!
//! ```python
//! sys._getframe().f_back
//! object.__subclasses__()
//! json.loads.__globals__
//! ```

use super::{Fault, Match, Rule};
use crate::resolver::Resolver;

pub const RULE: Rule = Rule {
    check,
    watched: ONE_FRAME_FUNCTIONS,
    ..Rule::banning("sandbox_introspection", &[(FRAME_FUNCTIONS, FRAMES), (HEAP_FUNCTIONS, OBJECTS)])
};

/// Judged by what is read from the frame that they return.
const ONE_FRAME_FUNCTIONS: &[&str] = &["inspect.currentframe", "sys._getframe"];
const FRAME_FUNCTIONS: &[&str] = &[
    "inspect.getinnerframes",
    "inspect.getouterframes",
    "inspect.stack",
    "inspect.trace",
    "sys._current_frames",
    "sys.setprofile",
    "sys.settrace",
    "traceback.walk_stack",
];
const FRAME_ATTRIBUTES: &[&str] =
    &["ag_frame", "cr_frame", "f_back", "f_builtins", "f_globals", "f_locals", "gi_frame", "tb_frame"];
const HEAP_FUNCTIONS: &[&str] = &["gc.get_objects", "gc.get_referents", "gc.get_referrers"];
const OBJECT_ATTRIBUTES: &[&str] = &["__globals__", "__subclasses__"];

const FRAMES: Fault = Fault {
    reason: "reaches the interpreter's frames, and through them the variables of other code",
    next_steps: &[
        "Pass the values that a function needs as arguments.",
        "To report where an error happened, use traceback.format_exc() or traceback.extract_tb(error.__traceback__).",
    ],
};

const OBJECTS: Fault = Fault {
    reason: "reaches objects that the code neither made nor imported",
    next_steps: &[
        "Import what you need by name.",
        "To find your own subclasses, keep them in a list, or register them in __init_subclass__.",
    ],
};

fn check(resolver: &Resolver) -> Vec<Match> {
    // Unlike a dunder, a name such as `f_back` may be the code's own.
    let of_frames = FRAME_ATTRIBUTES.iter().filter(|name| !resolver.defines_attribute(name));
    let mut matches = Vec::new();
    for (name, fault) in of_frames.map(|name| (name, &FRAMES)).chain(OBJECT_ATTRIBUTES.iter().map(|it| (it, &OBJECTS)))
    {
        let found = resolver.attributes().iter().filter(|attribute| attribute.name == *name);
        // `tb.tb_frame.f_code.co_name` is a usual way to say where an error happened, and keeps hold of no frame.
        let found = found.filter(|attribute| !matches!(attribute.next.as_deref(), Some("f_code" | "f_lineno")));
        matches.extend(found.map(|attribute| Match { name, place: attribute.place, fault }));
    }
    let calls = resolver.calls().iter().filter(|call| ONE_FRAME_FUNCTIONS.contains(&call.callee));
    // Unless it may be the code's own, `f_back` has been judged above, by what is read from it in turn.
    let is_back_judged = !resolver.defines_attribute("f_back");
    let calls = calls.filter(|call| match call.next.as_deref() {
        Some("f_code" | "f_lineno") => false,
        Some("f_back") => !is_back_judged,
        _ => true,
    });
    matches.extend(calls.map(|call| Match { name: call.callee, place: call.place, fault: &FRAMES }));
    matches
}
