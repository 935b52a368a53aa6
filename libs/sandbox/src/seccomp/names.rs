//! The names of system calls, for telling a user what was refused.

use syscalls::Sysno;

pub(crate) fn name_of(number: i64) -> String {
    let known = usize::try_from(number).ok().and_then(Sysno::new);
    known.map_or_else(|| format!("number {number}"), |call| call.name().to_owned())
}
