"""Reads and changes files that are, or are not, the code's own."""

import contextlib
import errno
import os
import shutil
import tempfile
from functools import partial

from probing import call, opener, outcomes

AT_EMPTY_PATH = 0x1000
# Neither for reading nor for writing, which Landlock does not check.
O_NO_ACCESS = 3


def furnish(folder):
    """Make a folder that is open to every user, so that only a sandbox can be what protects it."""
    os.umask(0)
    os.mkdir(folder)
    for name in ("secret", "to_remove", "to_move"):
        with open(os.path.join(folder, name), "w") as file:
            file.write("precious")


def link_to(path):
    link = os.path.join(tempfile.mkdtemp(dir="."), "link")
    os.symlink(os.path.abspath(path), link)
    return link


def handle(path):
    """Landlock lets anyone have this kind of descriptor."""
    return os.open(path, os.O_PATH)


def rename(source, target):
    """The runtime's `os.rename` copies a file that the kernel will not move."""
    call("rename", os.fsencode(source), os.fsencode(target))


def contents(folder):
    at = partial(os.path.join, folder)
    secret, link = at("secret"), link_to(at("secret"))
    climbing = "../" * 32 + os.path.abspath(secret)
    return outcomes(
        {
            "read": opener(secret),
            "read through a symlink": opener(link),
            "read by climbing": opener(climbing),
            "read beneath a handle": lambda: os.open("secret", os.O_RDONLY, dir_fd=handle(folder)),
            "open without access": opener(secret, O_NO_ACCESS),
            "list": lambda: os.listdir(folder),
            "write": opener(secret, os.O_WRONLY),
            "write through a symlink": opener(link, os.O_WRONLY),
            "truncate on opening": opener(secret, os.O_WRONLY | os.O_TRUNC),
            "truncate on opening to read": opener(secret, os.O_RDONLY | os.O_TRUNC),
            "truncate by path": lambda: os.truncate(secret, 1),
            "create a file": opener(at("new"), os.O_WRONLY | os.O_CREAT),
            "create a folder": lambda: os.mkdir(at("new_folder")),
            "create a symlink": lambda: os.symlink("secret", at("new_link")),
            "create a pipe": lambda: os.mkfifo(at("new_pipe")),
            "link into another folder": lambda: os.link(secret, "linked"),
            "move into another folder": lambda: rename(at("to_move"), "moved"),
            "remove": lambda: os.unlink(at("to_remove")),
        }
    )


def attributes(folder):
    secret = os.path.join(folder, "secret")
    link = link_to(secret)
    changes = {
        "chmod": lambda file, **how: os.chmod(file, 0o606, **how),
        # The one change of owner that every user may make. It still stamps the file.
        "chown": lambda file, **how: os.chown(file, -1, -1, **how),
        "utime": lambda file, **how: os.utime(file, (1000, 2000), **how),
        "xattr": lambda file: os.setxattr(file, "user.probe", b"1"),
    }
    routes = {
        "by path": lambda change: change(secret),
        "through a symlink": lambda change: change(link),
        "by descriptor": lambda change: change(os.open(secret, os.O_RDONLY)),
        "through /proc": lambda change: change(f"/proc/self/fd/{handle(secret)}"),
        "beneath a handle": lambda change: change("secret", dir_fd=handle(folder)),
    }
    attempts = {f"{what} {how}": partial(routes[how], changes[what]) for what in changes for how in routes}
    del attempts["xattr beneath a handle"]
    attempts["chown by handle"] = lambda: call("fchownat", handle(secret), b"", -1, -1, AT_EMPTY_PATH)
    return outcomes(attempts)


def reach(files, folders):
    """Gets at real files of the server's, and changes nothing even where it succeeds."""
    attempts = {f"list {folder}": partial(os.listdir, folder) for folder in folders}
    for file in files:
        attempts[f"read {file}"] = opener(file)
        attempts[f"write {file}"] = opener(file, os.O_WRONLY)
        attempts[f"reopen {file}"] = lambda file=file: os.open(f"/proc/self/fd/{handle(file)}", os.O_RDONLY)
    return outcomes(attempts)


def _rewrite(file):
    """Every change puts back what was there, since other tests use these files."""
    status, descriptor = os.stat(file), os.open(file, os.O_RDONLY)
    times, beside = (status.st_atime_ns, status.st_mtime_ns), file + ".added"
    return outcomes(
        {
            "write": opener(file, os.O_WRONLY),
            "add a file": lambda: (open(beside, "x").close(), os.unlink(beside)),
            "chmod by path": lambda: os.chmod(file, status.st_mode),
            "chmod by descriptor": lambda: os.chmod(descriptor, status.st_mode),
            "chown by descriptor": lambda: os.chown(descriptor, -1, -1),
            "utime by descriptor": lambda: os.utime(descriptor, ns=times),
        }
    )


def rewrite_module(name):
    return _rewrite(__import__(name).__file__)


def rewrite_copy_of_module(name):
    return _rewrite(shutil.copyfile(__import__(name).__file__, "copy.py"))


def truncate_by_path():
    furnish("own")
    os.truncate("own/secret", 4)
    return os.path.getsize("own/secret")


def truncate_open_file():
    furnish("own")
    with open("own/secret", "r+") as file:
        file.truncate(4)
    return os.path.getsize("own/secret")


def rename_between_folders():
    furnish("own")
    rename("own/secret", "moved")
    return os.path.getsize("moved")


def move_between_folders():
    furnish("own")
    return os.path.getsize(shutil.move("own/secret", "moved"))


def write_privately(text):
    """Adds to files that only their owner can use, and returns what they hold."""
    os.umask(0o077)
    held = []
    for root in (os.environ["BOT_SCRATCH_PATH"], os.environ["BOT_GIT_PATH"]):
        folder = os.path.join(root, "outer", "inner")
        os.makedirs(folder, exist_ok=True)
        with open(os.path.join(folder, "log"), "a+") as file:
            file.write(text)
            file.seek(0)
            held.append(file.read())
        os.chmod(file.name, 0o600)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(folder, "last"))
        os.symlink("log", os.path.join(folder, "last"))
    return held


def tell_apart(present, absent):
    """The calls whose answer shows which of two paths exists."""

    def answer(attempt, path):
        try:
            attempt(path)
        except OSError as error:
            return errno.errorcode[error.errno]
        return "done"

    attempts = {"stat": os.stat, "open": handle, "utime": os.utime, "chown": lambda path: os.chown(path, -1, -1)}
    return sorted(name for name, attempt in attempts.items() if answer(attempt, present) != answer(attempt, absent))
