//! Making and reaping processes. All of this relies on the helper having one thread.

use std::{ffi::CStr, mem::MaybeUninit, panic::AssertUnwindSafe};

use nix::{errno::Errno, sched::CloneFlags, unistd::Pid};

use crate::exits::Reaped;

/// Runs `child` in a copy of this process that has the given new namespaces.
pub(super) fn spawn(namespaces: CloneFlags, child: impl FnOnce()) -> nix::Result<Pid> {
    let flags = libc::c_long::from(namespaces.bits() | libc::SIGCHLD);
    // SAFETY: with no stack and no sharing flags this is `fork`. The helper has one thread, so the copy holds no lock
    // that another thread would have released.
    let pid = Errno::result(unsafe { libc::syscall(libc::SYS_clone, flags, 0_usize, 0_usize, 0_usize, 0_usize) })?;
    if pid != 0 {
        return Ok(Pid::from_raw(pid as i32));
    }
    let panicked = std::panic::catch_unwind(AssertUnwindSafe(child)).is_err();
    // SAFETY: leaving at once is what keeps the copy from running its parent's destructors.
    unsafe { libc::_exit(panicked.into()) }
}

/// Closes every descriptor from `first` up. Their owners must never be used or dropped afterwards.
pub(super) fn close_from(first: u32) {
    // SAFETY: it is called before anything owns such a descriptor, or in a child that ends in `_exit`.
    if unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) } != 0 {
        // Older container runtimes refuse `close_range`.
        let open = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
        let open: Vec<i32> = open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        for descriptor in open.into_iter().filter(|&descriptor| descriptor as u32 >= first) {
            // SAFETY: as above.
            unsafe { libc::close(descriptor) };
        }
    }
}

/// Names this process for `ps`.
pub(super) fn set_name(name: &CStr) {
    // A name is only a courtesy.
    let _ = rustix::thread::set_name(name);
}

/// Collects one dead child, if there is any.
pub(super) fn reap() -> Option<Reaped> {
    let (mut status, mut usage) = (0, MaybeUninit::<libc::rusage>::zeroed());
    // SAFETY: both pointers are to locals of the types that `wait4` writes, and all zeroes is a valid `rusage`.
    let (pid, usage) =
        unsafe { (libc::wait4(-1, &mut status, libc::WNOHANG, usage.as_mut_ptr()), usage.assume_init()) };
    let micros = |time: libc::timeval| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64;
    let cpu_micros = micros(usage.ru_utime) + micros(usage.ru_stime);
    (pid > 0).then_some(Reaped { pid, status, cpu_micros, peak_rss_kib: usage.ru_maxrss as u64 })
}
