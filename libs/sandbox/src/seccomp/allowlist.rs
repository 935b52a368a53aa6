//! Every system call that a zygote or sandbox can make, grouped by who needs it.
//!
//! Left out on purpose: mounts and new namespaces, `ptrace` and other access to another process's memory, io_uring,
//! BPF, keyrings, `userfaultfd`, `perf_event_open`, inotify and fanotify, System V IPC and message queues, and
//! `memfd_create`, whose memory no rlimit counts. `clone3` is left out because a filter cannot read its flags.

#![allow(clippy::wildcard_imports)]

use libc::*;

use super::rule::{Argument, Rule};

/// Any program, to work with descriptors that it holds.
#[rustfmt::skip]
const DESCRIPTORS: &[c_long] = &[
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_preadv2,
    SYS_pwritev2, SYS_lseek, SYS_close, SYS_close_range, SYS_dup, SYS_dup3, SYS_fcntl, SYS_flock, SYS_pipe2, SYS_fsync,
    SYS_fdatasync, SYS_ftruncate, SYS_copy_file_range,
];

/// Imports, and work in the workspace. Mounts and Landlock decide which paths.
#[rustfmt::skip]
const FILES: &[c_long] = &[
    SYS_openat, SYS_newfstatat, SYS_fstat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2,
    SYS_getdents64, SYS_readlinkat, SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_mkdirat, SYS_mknodat, SYS_unlinkat,
    SYS_renameat, SYS_renameat2, SYS_linkat, SYS_symlinkat, SYS_truncate, SYS_umask,
];

/// `shutil.copy2`, `tarfile` and `Path.touch`.
#[rustfmt::skip]
const METADATA: &[c_long] = &[
    SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr,
    SYS_listxattr, SYS_llistxattr, SYS_flistxattr,
];

/// The allocators and the dynamic loader.
const MEMORY: &[c_long] = &[SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync];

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
    SYS_sigaltstack, SYS_signalfd4, SYS_restart_syscall, SYS_kill, SYS_tkill, SYS_tgkill,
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
    SYS_getegid, SYS_getresgid, SYS_getgroups, SYS_getrusage, SYS_times, SYS_getpriority, SYS_setpriority,
    SYS_prlimit64, SYS_uname, SYS_sysinfo, SYS_getrandom, SYS_capget, SYS_exit_group,
];

/// `asyncio`'s wake-ups, and the channels to the executor. There is no network interface to reach.
#[rustfmt::skip]
const SOCKETS: &[c_long] = &[
    SYS_bind, SYS_listen, SYS_accept, SYS_accept4, SYS_connect, SYS_shutdown, SYS_getsockname, SYS_getpeername,
    SYS_getsockopt, SYS_setsockopt, SYS_sendto, SYS_recvfrom, SYS_sendmsg, SYS_recvmsg,
];

/// A zygote, to start and to reap, and its forks, to confine themselves. The watchlist takes most of these back.
#[rustfmt::skip]
const FORKING: &[c_long] = &[
    SYS_execve, SYS_wait4, SYS_waitid, SYS_setsid, SYS_setpgid, SYS_setns, SYS_capset, SYS_seccomp,
    SYS_landlock_restrict_self,
];

/// Older forms of the calls above, which glibc still uses where the architecture has them.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const ARCHITECTURE: &[c_long] = &[
    SYS_arch_prctl, SYS_open, SYS_creat, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_getdents, SYS_mkdir,
    SYS_rmdir, SYS_mknod, SYS_unlink, SYS_rename, SYS_link, SYS_symlink, SYS_chmod, SYS_chown, SYS_lchown, SYS_dup2,
    SYS_pipe, SYS_poll, SYS_select, SYS_epoll_create, SYS_epoll_wait, SYS_pause, SYS_alarm, SYS_time, SYS_getpgrp,
    SYS_getrlimit, SYS_setrlimit, SYS_fork, SYS_vfork, SYS_sendfile, SYS_fadvise64,
];
#[cfg(not(target_arch = "x86_64"))]
const ARCHITECTURE: &[c_long] = &[];

/// `isatty`, `os.get_terminal_size`, `set_inheritable` and `setblocking`.
const IOCTLS: [Ioctl; 7] = [TCGETS, TCGETS2, TIOCGWINSZ, FIOCLEX, FIONCLEX, FIONBIO, FIONREAD];
/// Thread names, and libcap's look at the bounding set.
const PRCTLS: [c_int; 4] = [PR_SET_NAME, PR_GET_NAME, PR_SET_NO_NEW_PRIVS, PR_CAPBSET_READ];

const NEW_NAMESPACES: c_int =
    CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;

pub(super) fn rules() -> Vec<Rule> {
    let groups =
        [DESCRIPTORS, FILES, METADATA, MEMORY, THREADS, SIGNALS, WAITING, SELF, SOCKETS, FORKING, ARCHITECTURE];
    let mut rules: Vec<_> = groups.concat().into_iter().map(Rule::always).collect();
    rules.push(Rule::when(SYS_clone, [Argument::lacks(0, NEW_NAMESPACES)]));
    rules.extend(IOCTLS.map(|request| Rule::when(SYS_ioctl, [Argument::is(1, request as u32)])));
    rules.extend(PRCTLS.map(|option| Rule::when(SYS_prctl, [Argument::is(0, option as u32)])));
    rules.extend([SYS_socket, SYS_socketpair].map(|call| Rule::when(call, [Argument::is(0, AF_UNIX as u32)])));
    // Any other family or protocol would have the kernel load rarely used code.
    for family in [AF_INET, AF_INET6] {
        for protocol in [0, IPPROTO_TCP, IPPROTO_UDP] {
            rules.push(Rule::when(SYS_socket, [Argument::is(0, family as u32), Argument::is(2, protocol as u32)]));
        }
    }
    rules
}
