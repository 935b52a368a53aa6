//! Refuses starting a process, which the sandbox of a run would deny. Threads are allowed, so `multiprocessing` and
//! `concurrent.futures` are judged member by member.
//!
//! ```python
//! import subprocess
//! os.system("ls")
//! multiprocessing.Pool()
//! ```

use super::{Fault, Rule};

pub const RULE: Rule = Rule::banning("process_spawn", &[(PROGRAMS, RUNS_A_PROGRAM), (WORKERS, STARTS_WORKERS)]);

const PROGRAMS: &[&str] = &[
    "_posixsubprocess",
    "asyncio.create_subprocess_exec",
    "asyncio.create_subprocess_shell",
    "asyncio.subprocess",
    "os.execl",
    "os.execle",
    "os.execlp",
    "os.execlpe",
    "os.execv",
    "os.execve",
    "os.execvp",
    "os.execvpe",
    "os.popen",
    "os.posix_spawn",
    "os.posix_spawnp",
    "os.spawnl",
    "os.spawnle",
    "os.spawnlp",
    "os.spawnlpe",
    "os.spawnv",
    "os.spawnve",
    "os.spawnvp",
    "os.spawnvpe",
    "os.startfile",
    "os.system",
    "pexpect",
    "plumbum",
    "psutil.Popen",
    "pty",
    "sh",
    "subprocess",
];

const WORKERS: &[&str] = &[
    "concurrent.futures.ProcessPoolExecutor",
    "concurrent.futures.process.ProcessPoolExecutor",
    "multiprocessing.Manager",
    "multiprocessing.Pool",
    "multiprocessing.Process",
    "multiprocessing.context.Process",
    "multiprocessing.pool.Pool",
    "os.fork",
    "os.forkpty",
];

const RUNS_A_PROGRAM: Fault = Fault {
    reason: "is for running other programs, and a run cannot start a process",
    next_steps: &[
        "Do the work in Python: pathlib and shutil for files, zipfile and tarfile for archives, re for searching.",
        "To get a package, have it added to the environment. pip cannot be run from code.",
    ],
};

const STARTS_WORKERS: Fault = Fault {
    reason: "starts processes, which a run cannot do",
    next_steps: &["Use a plain loop, or threads: concurrent.futures.ThreadPoolExecutor or threading.Thread."],
};
