"""Runs a command under a seccomp filter that forbids user namespaces, as a container's default profile does."""

import ctypes
import errno
import os
import struct
import sys

CLONE, UNSHARE = {"x86_64": (56, 272), "aarch64": (220, 97)}[os.uname().machine]
CLONE3 = 435
CLONE_NEWUSER = 0x10000000
LOAD, IF_EQUAL, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x45, 0x06
NUMBER, FIRST_ARGUMENT = 0, 16
ALLOW, FAIL = 0x7FFF0000, 0x00050000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, FILTER_MODE = 22, 38, 2

# The operation, how many instructions to skip if it holds and if it does not, and its operand.
PROGRAM = [
    (LOAD, 0, 0, NUMBER),
    (IF_EQUAL, 0, 1, CLONE3),
    (RETURN, 0, 0, FAIL | errno.ENOSYS),
    (IF_EQUAL, 1, 0, CLONE),
    (IF_EQUAL, 0, 3, UNSHARE),
    (LOAD, 0, 0, FIRST_ARGUMENT),
    (IF_ANY_BIT, 0, 1, CLONE_NEWUSER),
    (RETURN, 0, 0, FAIL | errno.EPERM),
    (RETURN, 0, 0, ALLOW),
]

libc = ctypes.CDLL(None, use_errno=True)
instructions = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in PROGRAM))
program = ctypes.create_string_buffer(struct.pack("HP", len(PROGRAM), ctypes.addressof(instructions)))
for arguments in ((PR_SET_NO_NEW_PRIVS, 1, 0), (PR_SET_SECCOMP, FILTER_MODE, ctypes.addressof(program))):
    if libc.prctl(*map(ctypes.c_ulong, (*arguments, 0, 0))):
        raise OSError(ctypes.get_errno(), "could not install the filter")
os.execv(sys.argv[1], sys.argv[1:])
