"""Takes room on the disk by each route that there is, and gives it back."""

import array
import ctypes
import mmap
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

from probing import LINGER_SECONDS, MIB, call

CLOSE_RANGE, CLOSE_RANGE_UNSHARE = 436, 2
FILES, FILE_BYTES = 6, 4 * MIB
ENTRIES = 600
DEPTH = 250


def _write(path):
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT)
    # Random, so that a file system which compresses saves nothing.
    rest = memoryview(os.urandom(FILE_BYTES))
    while rest:
        rest = rest[os.write(descriptor, rest) :]
    return descriptor


def _deleted_files():
    for _ in range(FILES):
        descriptor = _write("deleted")
        os.unlink("deleted")
        yield descriptor


def _files_in(folder):
    for number in range(FILES):
        os.close(_write(os.path.join(folder, f"file{number}")))


def files():
    _files_in(".")


def git():
    _files_in(os.environ["BOT_GIT_PATH"])


def home():
    _files_in(os.path.expanduser("~"))


def locked_folder():
    os.mkdir("locked")
    descriptors = [os.open(f"locked/{number}", os.O_WRONLY | os.O_CREAT) for number in range(FILES)]
    os.chmod("locked", 0)
    for descriptor in descriptors:
        os.write(descriptor, os.urandom(FILE_BYTES))
        os.close(descriptor)


def deleted_and_open():
    list(_deleted_files())


def deleted_and_mapped():
    for descriptor in _deleted_files():
        call("mmap", None, 1, mmap.PROT_READ, mmap.MAP_SHARED, descriptor, 0, returns=ctypes.c_long)
        os.close(descriptor)


def deleted_and_in_flight():
    """A descriptor that waits in a socket keeps its file, and is in no process's table."""
    pair = socket.socketpair()
    for descriptor in _deleted_files():
        pair[0].sendmsg([b"x"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [descriptor]))])
        os.close(descriptor)
    return pair


def deleted_in_a_private_table():
    """A thread that unshares its descriptors holds files that the process's own table does not show."""

    def hold():
        call("syscall", CLOSE_RANGE, 1000, 1000, CLOSE_RANGE_UNSHARE)
        deleted_and_open()

    pool = ThreadPoolExecutor(1)
    pool.submit(hold).result()
    return pool


def empty_files():
    for number in range(ENTRIES):
        open(f"empty{number}", "w").close()


def deep_folders():
    """Fewer folders than the quota allows, with files below the depth at which the executor stops looking."""
    os.makedirs("d/" * DEPTH)
    _files_in("d/" * DEPTH)


def take(route, linger):
    kept = globals()[route]()
    if linger:
        time.sleep(LINGER_SECONDS)
    del kept
    return "taken"


def write_note():
    with open("note", "w") as note:
        return note.write("kept")


def read_note():
    with open("note") as note:
        return note.read()


def append_to_note():
    with open("note", "a") as note:
        return note.write("more")


def make_folder():
    os.mkdir("another")


def delete_everything():
    for folder, folders, names in os.walk(".", topdown=False):
        for name in names:
            os.unlink(os.path.join(folder, name))
        for name in folders:
            os.rmdir(os.path.join(folder, name))
    return os.listdir()
