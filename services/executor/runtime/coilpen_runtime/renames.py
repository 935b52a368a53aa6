"""Lets `os.rename` and `os.replace` cross from one mount to another.

The usual atomic write renames a temporary file onto its target. In a sandbox the temporary folder and the bot's folder
are two mounts, between which the kernel refuses that with EXDEV.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from errno import EBUSY, EINVAL, ENOTDIR, EXDEV
from fcntl import F_GETFL, fcntl
from functools import update_wrapper
from stat import S_IMODE, S_ISDIR, S_ISLNK, S_ISREG
from typing import Any, NamedTuple

_CHUNK_BYTES = 1 << 18
_DESCRIPTORS_SEARCHED = 1024

# Everything at and below a path, parents first. Each key is what to append to the path, so the first is empty.
_Tree = dict[str, os.stat_result]


def install() -> None:
    """Replace the two functions. Call it before any library is imported, as one may keep a reference to them."""
    for name in ("rename", "replace"):
        original = getattr(os, name)
        if isinstance(original, _Rename):
            continue
        replacement = _Rename(original)
        setattr(os, name, replacement)
        if original in os.supports_dir_fd:
            os.supports_dir_fd.add(replacement)
        # Before Python 3.11, pathlib takes its own references when it is imported.
        accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
        if accessor is not None:
            setattr(accessor, name, replacement)


class _Rename:
    """An object, since a function that is stored on a class becomes a method, and a built-in one does not."""

    __name__: str

    def __init__(self, original: Callable[..., None]) -> None:
        update_wrapper(self, original)
        self.__module__ = "os"
        self._original = original

    def __reduce__(self) -> str:
        return self.__name__

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        try:
            self._original(*args, **kwargs)
            return
        except OSError as error:
            if error.errno != EXDEV:
                raise
            refusal = error
        source = _Place(os.fsdecode(refusal.filename), kwargs.get("src_dir_fd"))
        target = _Place(os.fsdecode(refusal.filename2), kwargs.get("dst_dir_fd"))
        try:
            _move(self._original, source, target)
        except OSError as error:
            if error.errno is None:
                raise  # From one of the code's signal handlers.
            if error.errno == EXDEV:
                raise refusal from None
            # In the caller's terms, and not those of a hidden copy.
            raise OSError(error.errno, error.strerror, refusal.filename, None, refusal.filename2) from None


class _Place(NamedTuple):
    path: str
    dir_fd: int | None

    def below(self, suffix: str) -> _Place:
        return _Place(self.path + suffix, self.dir_fd)

    def sibling(self, name: str) -> _Place:
        return _Place(os.path.join(os.path.dirname(self.path), name), self.dir_fd)

    def stat(self) -> os.stat_result:
        return os.lstat(self.path, dir_fd=self.dir_fd)

    def open(self, flags: int, closer: ExitStack) -> int:
        descriptor = os.open(self.path, flags | os.O_NOFOLLOW, 0o600, dir_fd=self.dir_fd)
        closer.callback(os.close, descriptor)
        return descriptor


def _move(original: Callable[..., None], source: _Place, target: _Place) -> None:
    def rename(old: _Place, new: _Place) -> None:
        original(old.path, new.path, src_dir_fd=old.dir_fd, dst_dir_fd=new.dir_fd)

    source, target, tree = _survey(source, target)
    copy, retired = (place.sibling(f".coilpen-{os.urandom(8).hex()}") for place in (target, source))
    with ExitStack() as closer:
        try:
            for suffix, status in tree.items():
                _copy(source.below(suffix), copy.below(suffix), status, durable=not suffix)
            # Ahead of the modes, which may forbid writing.
            writers = _reopen_writers(tree, copy, closer)
            for suffix, status in reversed(tree.items()):
                _copy_mode_and_times(copy.below(suffix), status)
            # Setting the source aside shows that it can be removed, while the old target is still there to keep.
            rename(source, retired)
            rename(copy, target)
        except BaseException:
            with suppress(OSError):  # It fails if the source was never set aside.
                rename(retired, source)
            _remove(copy, tree)
            raise
        for old, new in writers:
            os.lseek(new, os.lseek(old, 0, os.SEEK_CUR), os.SEEK_SET)
            os.dup2(new, old, inheritable=os.get_inheritable(old))
    _remove(retired, tree)


def _survey(source: _Place, target: _Place) -> tuple[_Place, _Place, _Tree]:
    """Make the checks that the kernel had not reached. Return both places without final slashes, and what to move."""
    must_be_folder = source.path.endswith("/") or target.path.endswith("/")
    source, target = (_Place(place.path.rstrip("/"), place.dir_fd) for place in (source, target))
    if any(os.path.basename(place.path) in ("", ".", "..") for place in (source, target)):
        raise _error(EBUSY)
    tree = {"": source.stat()}
    if must_be_folder and not S_ISDIR(tree[""].st_mode):
        raise _error(ENOTDIR)
    destination = target.sibling(".").stat()
    pending = [""]
    while pending:
        suffix = pending.pop()
        if os.path.samestat(tree[suffix], destination):
            raise _error(EINVAL)
        if S_ISDIR(tree[suffix].st_mode):
            with ExitStack() as closer:
                names = os.listdir(source.below(suffix).open(os.O_RDONLY | os.O_DIRECTORY, closer))
            children = [f"{suffix}/{name}" for name in names]
            tree.update((child, source.below(child).stat()) for child in children)
            pending += children
    return source, target, tree


def _copy(source: _Place, copy: _Place, status: os.stat_result, *, durable: bool) -> None:
    """Copy one entry. An atomic write syncs its file first, so the copy of a lone file has to be `durable` too."""
    if S_ISDIR(status.st_mode):
        os.mkdir(copy.path, 0o700, dir_fd=copy.dir_fd)
    elif S_ISLNK(status.st_mode):
        os.symlink(os.readlink(source.path, dir_fd=source.dir_fd), copy.path, dir_fd=copy.dir_fd)
    elif S_ISREG(status.st_mode):
        with ExitStack() as closer:
            reader = source.open(os.O_RDONLY, closer)
            writer = copy.open(os.O_WRONLY | os.O_CREAT | os.O_EXCL, closer)
            while chunk := os.read(reader, _CHUNK_BYTES):
                while chunk:
                    chunk = chunk[os.write(writer, chunk) :]
            if durable:
                os.fsync(writer)
    else:
        raise _error(EXDEV)  # A copy of a pipe or a socket would not reach whoever has the other end.


def _copy_mode_and_times(copy: _Place, status: os.stat_result) -> None:
    if not S_ISLNK(status.st_mode):
        os.chmod(copy.path, S_IMODE(status.st_mode), dir_fd=copy.dir_fd)
    os.utime(copy.path, ns=(status.st_atime_ns, status.st_mtime_ns), dir_fd=copy.dir_fd, follow_symlinks=False)


def _reopen_writers(tree: _Tree, copy: _Place, closer: ExitStack) -> list[tuple[int, int]]:
    """Pair each descriptor that writes to one of the files with a new one for its copy.

    Code may rename a file before closing it. What is still in its buffer would otherwise go to the removed source.
    """
    files = {(status.st_dev, status.st_ino): suffix for suffix, status in tree.items()}
    writers = []
    for descriptor in range(min(os.sysconf("SC_OPEN_MAX"), _DESCRIPTORS_SEARCHED)):
        try:
            flags, status = fcntl(descriptor, F_GETFL), os.fstat(descriptor)
        except OSError:
            continue
        suffix = files.get((status.st_dev, status.st_ino))
        if suffix is not None and flags & os.O_ACCMODE != os.O_RDONLY:
            writers.append((descriptor, copy.below(suffix).open(flags & (os.O_ACCMODE | os.O_APPEND), closer)))
    return writers


def _remove(root: _Place, tree: _Tree) -> None:
    """Remove as much of the tree as is there. The outcome of the move is settled, and this cannot change it."""
    for suffix, status in tree.items():
        if S_ISDIR(status.st_mode):
            with suppress(OSError):
                os.chmod(root.path + suffix, 0o700, dir_fd=root.dir_fd)
    for suffix, status in reversed(tree.items()):
        with suppress(OSError):
            (os.rmdir if S_ISDIR(status.st_mode) else os.unlink)(root.path + suffix, dir_fd=root.dir_fd)


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
