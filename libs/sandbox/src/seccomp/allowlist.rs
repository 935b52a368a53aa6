//! Every system call that a zygote or sandbox can make without asking, grouped by who needs it.
//!
//! Left out on purpose: mounts and new namespaces, `ptrace` and other access to another process's memory, io_uring,
//! BPF, keyrings, `userfaultfd`, `perf_event_open`, inotify and fanotify, System V IPC and message queues, and
//! `memfd_create`, whose memory no rlimit counts.

#![allow(clippy::wildcard_imports)]

use libc::*;

use super::rule::{Argument, Rule};
use crate::{Host, Tier, protocol::Role};

/// Any program, to work with descriptors that it holds.
#[rustfmt::skip]
const DESCRIPTORS: &[c_long] = &[
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_preadv2,
    SYS_pwritev2, SYS_lseek, SYS_close, SYS_dup, SYS_dup3, SYS_flock, SYS_pipe2, SYS_fsync,
    SYS_fdatasync, SYS_ftruncate, SYS_copy_file_range,
];

/// Imports, and work in the workspace. Mounts and Landlock decide which paths.
#[rustfmt::skip]
const FILES: &[c_long] = &[
    SYS_newfstatat, SYS_fstat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2,
    SYS_getdents64, SYS_readlinkat, SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_mkdirat, SYS_unlinkat,
    SYS_renameat, SYS_renameat2, SYS_linkat, SYS_symlinkat, SYS_umask,
];

/// The allocators and the dynamic loader.
const MEMORY: &[c_long] = &[SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync];

/// `threading`, and the pools of pyarrow and OpenMP.
#[rustfmt::skip]
const THREADS: &[c_long] = &[
    SYS_futex, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_membarrier, SYS_sched_yield, SYS_exit,
    SYS_sched_getaffinity, SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_get_priority_max,
    SYS_sched_get_priority_min, SYS_getcpu,
];

/// `signal`, `faulthandler` and `abort`. A zygote reads SIGCHLD from a descriptor.
#[rustfmt::skip]
const SIGNALS: &[c_long] = &[
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
    SYS_sigaltstack, SYS_signalfd4, SYS_restart_syscall,
];

/// `time`, `select` and `asyncio`.
#[rustfmt::skip]
const WAITING: &[c_long] = &[
    SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep, SYS_nanosleep, SYS_gettimeofday, SYS_getitimer,
    SYS_setitimer, SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_eventfd2,
    SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime,
];

/// What a process asks about itself.
#[rustfmt::skip]
const SELF: &[c_long] = &[
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getsid, SYS_getuid, SYS_geteuid, SYS_getresuid, SYS_getgid,
    SYS_getegid, SYS_getresgid, SYS_getgroups, SYS_getrusage, SYS_times, SYS_getpriority,
    SYS_uname, SYS_sysinfo, SYS_getrandom, SYS_capget, SYS_exit_group,
];

/// `asyncio`'s wake-ups, and the channels to the executor. Nothing here can give a socket a peer or an address.
#[rustfmt::skip]
const SOCKETS: &[c_long] = &[
    SYS_shutdown, SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_recvfrom, SYS_recvmsg,
];

/// A zygote, to reap, and its forks, to confine themselves.
const FORKING: &[c_long] = &[SYS_wait4, SYS_waitid, SYS_capset, SYS_landlock_restrict_self];

/// Harmless where a sandbox has pids and mounts of its own. On the other tier the supervisor looks at each.
#[rustfmt::skip]
const WITH_NAMESPACES: &[c_long] = &[
    SYS_kill, SYS_tkill, SYS_tgkill, SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat,
    // A fork enters its namespaces. It then gives up the capability that this needs.
    SYS_setns,
];

#[cfg(target_arch = "x86_64")]
mod architecture {
    use libc::*;

    /// Older forms of the calls above, which glibc still uses where the architecture has them.
    #[rustfmt::skip]
    pub const ALWAYS: &[c_long] = &[
        SYS_arch_prctl, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_getdents, SYS_mkdir, SYS_rmdir,
        SYS_unlink, SYS_rename, SYS_link, SYS_symlink, SYS_dup2, SYS_pipe, SYS_poll, SYS_select,
        SYS_epoll_create, SYS_epoll_wait, SYS_pause, SYS_alarm, SYS_time, SYS_getpgrp, SYS_getrlimit, SYS_setrlimit,
        SYS_sendfile, SYS_fadvise64,
    ];
    pub const WITH_NAMESPACES: &[c_long] = &[SYS_chmod, SYS_chown, SYS_lchown];
    /// Each call that opens a file, with the place of its flags.
    pub const OPENS: &[(c_long, u8)] = &[(SYS_openat, 2), (SYS_open, 1)];
    /// Each other call that makes a file, with the place of its mode.
    pub const MAKERS: &[(c_long, u8)] = &[(SYS_mknodat, 2), (SYS_mknod, 1), (SYS_creat, 1)];
}

#[cfg(not(target_arch = "x86_64"))]
mod architecture {
    pub const ALWAYS: &[libc::c_long] = &[];
    pub const WITH_NAMESPACES: &[libc::c_long] = &[];
    pub const OPENS: &[(libc::c_long, u8)] = &[(libc::SYS_openat, 2)];
    pub const MAKERS: &[(libc::c_long, u8)] = &[(libc::SYS_mknodat, 2)];
}

/// `isatty`, `os.get_terminal_size`, `set_inheritable` and `setblocking`.
const IOCTLS: [Ioctl; 7] = [TCGETS, TCGETS2, TIOCGWINSZ, FIOCLEX, FIONCLEX, FIONBIO, FIONREAD];
/// Thread names, and libcap's look at the bounding set.
const PRCTLS: [c_int; 4] = [PR_SET_NAME, PR_GET_NAME, PR_SET_NO_NEW_PRIVS, PR_CAPBSET_READ];
/// Flags, copies and SQLite's locks. Not F_SETOWN, which aims signals at any pid, nor F_SETLEASE, which would stall
/// every other sandbox that opens the same library.
#[rustfmt::skip]
const FCNTLS: [c_int; 13] = [
    F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETPIPE_SZ, F_GETLK, F_SETLK, F_SETLKW,
    F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW,
];

/// Those that HTTP clients rely on. The supervisor ignores the rest, since some take memory that nothing counts.
#[rustfmt::skip]
const SOCKET_OPTIONS: [(c_int, c_int); 8] = [
    (SOL_SOCKET, SO_KEEPALIVE), (SOL_SOCKET, SO_LINGER), (SOL_SOCKET, SO_RCVTIMEO), (SOL_SOCKET, SO_SNDTIMEO),
    (IPPROTO_TCP, TCP_NODELAY), (IPPROTO_TCP, TCP_KEEPIDLE), (IPPROTO_TCP, TCP_KEEPINTVL), (IPPROTO_TCP, TCP_KEEPCNT),
];

const NEW_NAMESPACES: c_int =
    CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
/// A socket's type without SOCK_NONBLOCK and SOCK_CLOEXEC.
const SOCKET_TYPE: c_int = 0xf;

/// Calls that keep their flags in memory, where no filter can read them. They fail as if the kernel were too old to
/// have them, and libc then uses the older call.
pub(super) fn absent() -> Vec<Rule> {
    [SYS_clone3, SYS_openat2].map(Rule::always).into()
}

pub(super) fn rules(host: Host, role: &Role) -> Vec<Rule> {
    let groups = [DESCRIPTORS, FILES, MEMORY, THREADS, SIGNALS, WAITING, SELF, SOCKETS, FORKING, architecture::ALWAYS];
    let mut rules: Vec<_> = groups.concat().into_iter().map(Rule::always).collect();
    rules.extend(IOCTLS.map(|request| Rule::when(SYS_ioctl, [Argument::is(1, request as u32)])));
    rules.extend(PRCTLS.map(|option| Rule::when(SYS_prctl, [Argument::is(0, option as u32)])));
    rules.extend(FCNTLS.map(|command| Rule::when(SYS_fcntl, [Argument::is(1, command as u32)])));
    // The flag would give a thread descriptors of its own, which no limit or watcher counts.
    rules.push(Rule::when(SYS_close_range, [Argument::lacks(2, CLOSE_RANGE_UNSHARE as c_int)]));
    // A pid of 0 means the caller.
    rules.push(Rule::when(SYS_prlimit64, [Argument::is(0, 0)]));
    rules.push(Rule::when(SYS_setpriority, [Argument::is(0, PRIO_PROCESS as _), Argument::is(1, 0)]));
    // No rlimit counts a mapping that is both shared and anonymous, so the supervisor does.
    rules.extend([MAP_SHARED, MAP_ANONYMOUS].map(|flag| Rule::when(SYS_mmap, [Argument::lacks(3, flag)])));
    rules.extend(sockets());
    rules.extend(opening(host, role));

    if host.tier == Tier::Namespaces {
        rules.extend([WITH_NAMESPACES, architecture::WITH_NAMESPACES].concat().into_iter().map(Rule::always));
    }
    // A task may be root on the host, whose threads the kernel does not count.
    if host.tier == Tier::Namespaces && *role == Role::Zygote {
        // A thread with descriptors of its own could hide deleted files from the quota.
        let thread = CLONE_THREAD | CLONE_FILES;
        rules.push(Rule::when(SYS_clone, [Argument::masked(0, thread | NEW_NAMESPACES, thread)]));
    }
    rules
}

/// TCP sockets, which only the supervisor can connect, and stream pairs. Any other kind could send without connecting,
/// as TCP can with MSG_FASTOPEN. Not `sendmsg`: a descriptor that waits in a socket keeps a file that nothing counts.
fn sockets() -> Vec<Rule> {
    let stream = Argument::masked(1, SOCKET_TYPE, SOCK_STREAM);
    let mut rules = vec![
        Rule::when(SYS_socketpair, [Argument::is(0, AF_UNIX as u32), stream]),
        Rule::when(SYS_sendto, [Argument::lacks(3, MSG_FASTOPEN)]),
    ];
    rules.extend(SOCKET_OPTIONS.map(|(level, name)| {
        Rule::when(SYS_setsockopt, [Argument::is(1, level as u32), Argument::is(2, name as u32)])
    }));
    for family in [AF_INET, AF_INET6] {
        for protocol in [0, IPPROTO_TCP] {
            let tests = [Argument::is(0, family as u32), stream, Argument::is(2, protocol as u32)];
            rules.push(Rule::when(SYS_socket, tests));
        }
    }
    rules
}

/// Landlock does not check an open for neither reading nor writing, and before ABI 3 does not check truncation.
fn opening(host: Host, role: &Role) -> Vec<Rule> {
    let truncation_is_checked = host.tier == Tier::Namespaces || host.landlock_abi >= 3;
    let reading = if truncation_is_checked { O_ACCMODE } else { O_ACCMODE | O_TRUNC };
    let modes = [(reading, O_RDONLY), (O_ACCMODE, O_WRONLY), (O_ACCMODE, O_RDWR)];
    // On the `landlock` tier the file may be root's. An installer copies whatever mode a package came with, and its
    // caller strips these bits afterwards.
    let forbidden = if *role == Role::Zygote { S_ISUID | S_ISGID } else { 0 };
    let harmless = |index| Argument::lacks(index, forbidden as c_int);
    let open = |&(call, index): &(c_long, u8)| {
        modes.map(|(mask, mode)| Rule::when(call, [Argument::masked(index, mask, mode), harmless(index + 1)]))
    };
    let make = architecture::MAKERS.iter().map(|&(call, index)| Rule::when(call, [harmless(index)]));
    let truncate = truncation_is_checked.then(|| Rule::always(SYS_truncate));
    architecture::OPENS.iter().flat_map(open).chain(make).chain(truncate).collect()
}
