//! Refuses calling native code directly, which goes around every check made in Python. Installed libraries may.
//!
//! ```python
//! from ctypes import CDLL
//! import cffi
//! ```

use super::{Fault, Rule};

pub const RULE: Rule = Rule::banning("native_ffi", &[(BRIDGES, CALLS_NATIVE_CODE)]);

const BRIDGES: &[&str] = &[
    "_cffi_backend",
    "_ctypes",
    "cffi",
    "cppyy",
    "ctypes",
    "numpy.ctypeslib.ctypes",
    "numpy.ctypeslib.load_library",
    "pyximport",
];

const CALLS_NATIVE_CODE: Fault = Fault {
    reason: "loads and calls native code, which submitted code may not do",
    next_steps: &[
        "For binary layouts and fixed-width numbers, use struct, array or numpy.",
        "For a native library, use an installed Python package that wraps it.",
    ],
};
