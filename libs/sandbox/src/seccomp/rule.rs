//! Seccomp rules as data, and their compilation.

use std::collections::BTreeMap;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::error::{Result, Step};

/// A test of the low 32 bits of one argument. Every argument tested here is one that the kernel reads as 32 bits.
#[derive(Clone, Copy)]
pub(super) struct Argument {
    index: u8,
    mask: u32,
    value: u32,
}

impl Argument {
    pub fn is(index: u8, value: u32) -> Self {
        Self { index, mask: u32::MAX, value }
    }

    pub fn masked(index: u8, mask: i32, value: i32) -> Self {
        Self { index, mask: mask as u32, value: value as u32 }
    }

    pub fn lacks(index: u8, bits: i32) -> Self {
        Self::masked(index, bits, 0)
    }
}

/// Matches a call whose arguments pass every test. Several rules for one call are alternatives, and then each must
/// have a test.
pub(super) struct Rule {
    call: i64,
    tests: Vec<Argument>,
}

impl Rule {
    pub fn always(call: i64) -> Self {
        Self { call, tests: Vec::new() }
    }

    pub fn when(call: i64, tests: impl Into<Vec<Argument>>) -> Self {
        Self { call, tests: tests.into() }
    }
}

pub(super) fn compile(rules: Vec<Rule>, on_match: SeccompAction, otherwise: SeccompAction) -> Result<BpfProgram> {
    let build = || {
        let mut by_call = BTreeMap::<i64, Vec<SeccompRule>>::new();
        for Rule { call, tests } in rules {
            let alternatives = by_call.entry(call).or_default();
            let conditions = tests.iter().map(|test| {
                let comparison = SeccompCmpOp::MaskedEq(test.mask.into());
                SeccompCondition::new(test.index, SeccompCmpArgLen::Dword, comparison, test.value.into())
            });
            if !tests.is_empty() {
                alternatives.push(SeccompRule::new(conditions.collect::<std::result::Result<_, _>>()?)?);
            }
        }
        BpfProgram::try_from(SeccompFilter::new(by_call, otherwise, on_match, std::env::consts::ARCH.try_into()?)?)
    };
    build().step("compile a seccomp filter")
}
