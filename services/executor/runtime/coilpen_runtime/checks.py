"""Rules on each guarded call. A check takes the call's own arguments, and leaves it to the call to reject bad ones.

Protected files are closed to every caller. A path outside the roots is refused only when the submitted code chose it:
libraries probe the host as a matter of course, and expect the kernel's own errors.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from os import O_ACCMODE, O_CREAT, O_RDONLY, O_TRUNC, O_WRONLY
from os.path import basename, dirname, isfile, join
from typing import Any

from . import protected_files, refusals
from .callers import IMPORTERS, Caller, caller
from .channel import SANDBOX_DESCRIPTOR
from .guards import Guards
from .places import HOME, MISSION, OUTSIDE, READ_ONLY, WORKSPACE, Place, absolute, is_plainly_read_only
from .pristine import BUILTINS
from .refusals import Refusal

__builtins__ = BUILTINS

Check = Callable[..., None]

# They keep the file's name and hand the code none of its contents.
_ARCHIVERS = (("zipfile", "write"), ("tarfile", "add"))
# They make again the links that they find, wherever those lead.
_LINK_COPIERS = ("shutil", "tarfile")
_RENAMES = f"{__package__}.renames"


def open_file(guards: Guards, file: Any = None, mode: Any = "r", *_: Any, opener: Any = None, **__: Any) -> None:
    """For `open` and `FileIO`. An opener decides what the path means, and is checked when it calls `os.open`."""
    if isinstance(file, int):
        use_descriptor(guards, file)
    elif isinstance(mode, str) and opener is None:
        writes = "r" not in mode or "+" in mode
        if writes or not is_plainly_read_only(file):
            _open(guards, caller(), absolute(file), reads="r" in mode or ("a" in mode and "+" in mode), writes=writes)


def open_descriptor(guards: Guards, path: Any = None, flags: Any = 0, *_: Any, dir_fd: Any = None, **__: Any) -> None:
    """For `os.open`."""
    who = caller()
    if who.is_the_code() and not who.is_an_opener():
        guards.refuse(refusals.DESCRIPTOR_CALL, "open")
    if isinstance(flags, int) and not _is_renaming(who):
        reads = flags & O_ACCMODE != O_WRONLY and not flags & O_TRUNC
        writes = flags & (O_ACCMODE | O_CREAT | O_TRUNC) != O_RDONLY
        _open(guards, who, absolute(path, dir_fd), reads=reads, writes=writes)


def load_extension(guards: Guards, spec: Any = None, *_: Any) -> None:
    """For the one way of importing that does not open its file through Python."""
    origin = getattr(spec, "origin", None)
    if not is_plainly_read_only(origin):
        _open(guards, caller(), absolute(origin), reads=True, writes=False)


def use_descriptor(guards: Guards, fd: Any = None, *_: Any, **__: Any) -> None:
    """Every descriptor but one is a standard stream, or came from a call that was allowed."""
    if type(fd) is int and fd == SANDBOX_DESCRIPTOR:
        guards.refuse(refusals.FOREIGN_DESCRIPTOR, fd)


def for_libraries_only(name: str) -> Check:
    """Return a check that refuses the call to the submitted code alone."""

    def check(guards: Guards, *_: Any, **__: Any) -> None:
        if caller().is_the_code():
            guards.refuse(refusals.DESCRIPTOR_CALL, name)

    return check


def on_path(*, writes: bool, follows: bool) -> Check:
    """Return the check for a call whose first argument is a path."""

    def check(guards: Guards, path: Any = ".", *_: Any, dir_fd: Any = None, **options: Any) -> None:
        if (writes or not is_plainly_read_only(path)) and caller().acts_for_the_code():
            follow = options.get("follow_symlinks", follows)
            _keep_inside(guards, absolute(path, dir_fd), writes=writes, follow=follow)

    return check


def rename(guards: Guards, src: Any = None, dst: Any = None, *_: Any, **options: Any) -> None:
    """For `os.rename` and `os.replace`. Source may take any name, since setting a file aside is ordinary work."""
    _give_name(guards, src, dst, options, waived=refusals.SOURCE)


def link(guards: Guards, src: Any = None, dst: Any = None, *_: Any, **options: Any) -> None:
    """For `os.link`."""
    _give_name(guards, src, dst, options, waived=None)


def symlink(guards: Guards, src: Any = None, dst: Any = None, *_: Any, dir_fd: Any = None, **__: Any) -> None:
    """For `os.symlink`. A link to a protected file is harmless, because reading follows it."""
    who, target, path = caller(), absolute(src), absolute(dst, dir_fd)
    if target and path and who.acts_for_the_code():
        _keep_inside(guards, path, writes=True, follow=False)
        if who.package not in _LINK_COPIERS:
            _keep_inside(guards, join(dirname(path), target), writes=False, follow=True)


def _open(guards: Guards, who: Caller, path: str | None, *, reads: bool, writes: bool) -> None:
    place = guards.roots.locate(path) if path else None
    if not path or place is None:
        return
    if place.zone == MISSION:
        # What is read in order to be run is for `unpinned` to refuse.
        if writes:
            guards.refuse(refusals.MISSION_WRITE, path)
        _read(guards, who, path, place)
    elif place.zone not in (WORKSPACE, HOME):
        if _is_barred(place, writes=writes) and who.acts_for_the_code():
            guards.refuse(refusals.OUTSIDE, path)
    elif who.loads_code():
        is_the_librarys = place.zone == HOME or place.real in guards.generated
        if isfile(place.real) and (not is_the_librarys or who.loads_for_the_code()):
            guards.refuse(refusals.LOADED_CODE, path, importing=who.package in IMPORTERS)
    else:
        if reads:
            _read(guards, who, path, place)
        if writes:
            _note_if_generated(guards, who, place)


def _read(guards: Guards, who: Caller, path: str, place: Place) -> None:
    for refusal in _protections(path, place):
        if refusal is refusals.SOURCE and place.zone == MISSION:
            continue
        is_the_librarys = place.zone == HOME or (refusal is refusals.SOURCE and place.real in guards.generated)
        if (is_the_librarys and not who.acts_for_the_code()) or (who.package, who.function) in _ARCHIVERS:
            continue
        copy = absolute(who.copy_target())
        if not copy or not _stays_protected(place, guards.roots.locate(copy)):
            guards.refuse(refusal, path)


def _give_name(guards: Guards, src: Any, dst: Any, options: dict[str, Any], waived: Refusal | None) -> None:
    who, old, new = caller(), absolute(src, options.get("src_dir_fd")), absolute(dst, options.get("dst_dir_fd"))
    if not old or not new:
        return
    if who.acts_for_the_code():
        _keep_inside(guards, old, writes=True, follow=False)
        _keep_inside(guards, new, writes=True, follow=False)
    source, target = guards.roots.locate(old, follow=False), guards.roots.locate(new, follow=False)
    if source is None or target is None:
        return
    _note_if_generated(guards, who, target)
    if source.zone == WORKSPACE and not _stays_protected(source, target):
        for refusal in _protections(old, source):
            if refusal is not waived:
                guards.refuse(refusal, old)


def _keep_inside(guards: Guards, path: str | None, *, writes: bool, follow: bool) -> None:
    place = guards.roots.locate(path, follow=follow) if path else None
    if place is not None and _is_barred(place, writes=writes):
        guards.refuse(refusals.OUTSIDE, path)
    elif place is not None and writes and place.zone == MISSION:
        guards.refuse(refusals.MISSION_WRITE, path)


def _is_barred(place: Place, *, writes: bool) -> bool:
    return place.zone == OUTSIDE or (writes and place.zone == READ_ONLY)


def _protections(path: str, place: Place) -> list[Refusal]:
    """A link is judged by its own name and its target's. A folder or a missing file has nothing to protect."""
    names = (place.inner,) if basename(path) == basename(place.inner) else (place.inner, basename(path))
    found = [refusal for name in names for refusal in _by_name(name)]
    if protected_files.may_be_key(place.inner) and isfile(place.real) and protected_files.holds_private_key(place.real):
        found.append(refusals.CREDENTIAL)
    return found if found and isfile(place.real) else []


def _stays_protected(old: Place, new: Place | None) -> bool:
    if new is None:
        return False
    return any(_by_name(new.inner)) or (protected_files.may_be_key(old.inner) and protected_files.may_be_key(new.inner))


def _by_name(path: str) -> Iterator[Refusal]:
    if protected_files.is_git_internal(path):
        yield refusals.GIT_INTERNAL
    if protected_files.is_source(path):
        yield refusals.SOURCE
    if protected_files.is_credential(path):
        yield refusals.CREDENTIAL


def _note_if_generated(guards: Guards, who: Caller, place: Place) -> None:
    """Some libraries write a module to the temporary folder, which is scratch, and then import it."""
    if protected_files.is_source(place.inner) and not who.acts_for_the_code():
        guards.generated.add(place.real)


def _is_renaming(who: Caller) -> bool:
    """Whether this is the runtime's copying for a rename between mounts, which has had its check."""
    return who.frame is not None and who.frame.f_globals.get("__name__") == _RENAMES
