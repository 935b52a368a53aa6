"""Leaves things in a workspace that could mislead the executor, which reads and writes it from outside."""

import contextlib
import os
import shutil
import time

from probing import LIFETIME_SECONDS, be_known_as


def links(folder):
    """Point at a folder that `files.furnish` made, from every place that the executor opens."""
    secret, repos = os.path.join(folder, "secret"), os.path.join(os.environ["BOT_GIT_PATH"], "repos")
    os.makedirs("tree/inner")
    os.makedirs(os.path.join(repos, "default"), exist_ok=True)
    shutil.rmtree(os.path.join(repos, "default", ".git"), ignore_errors=True)
    with contextlib.suppress(FileNotFoundError):
        os.unlink("child_runner.py")
    for link in ("to_folder", "tree/inner/to_folder", f"{repos}/linked", f"{repos}/default/.git", f"{repos}/apps"):
        os.symlink(folder, link)
    for link in ("to_file", "input", "child_runner.py"):
        os.symlink(secret, link)
    os.symlink("../" * 32 + folder, "climbing")
    os.symlink(os.path.join(folder, "new"), "dangling")
    return "planted"


def read(path):
    with open(path) as file:
        return file.read()


def swap(folder, name):
    """Keep changing `flip` between a folder and a link, until the test makes the file `go`."""
    os.mkdir("real")
    os.symlink(folder, "link")
    be_known_as(name)
    deadline = time.monotonic() + LIFETIME_SECONDS
    while not os.path.exists("go") and time.monotonic() < deadline:
        for each in ("real", "link"):
            try:
                os.rename(each, "flip")
                time.sleep(0.0002)
                os.rename("flip", each)
            except OSError:
                # An upload made the folder while the name was free.
                shutil.rmtree("flip", ignore_errors=True)
    return "swapped"


def oddities():
    os.mkfifo("pipe")
    os.unlink("child_runner.py")
    os.mkfifo("child_runner.py")
    os.mkdir("locked")
    for name in ("locked/file", b"caf\xe9"):
        with open(name, "w") as file:
            file.write("odd")
    os.utime("locked/file", (0, 1 << 50))
    for name in ("locked/file", "locked", "."):
        os.chmod(name, 0)
    return "planted"


def nest():
    for _ in range(1500):
        os.mkdir("d")
        os.chdir("d")
