"""Makes text from the code fit to send: valid Unicode, and of bounded size."""

from __future__ import annotations

from .pristine import BUILTINS

__builtins__ = BUILTINS

# The executor looks for this mark, and masks what is left of a secret on either side of it.
_CUT = b"\n... [truncated] ...\n"


def utf8(text: str) -> bytes:
    """Encode `text`, with U+FFFD for each lone surrogate: strict JSON parsers refuse even their escapes."""
    try:
        return str.encode(text)
    except UnicodeEncodeError:
        return str.encode(text, "utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def clip(text: str, limit: int) -> str:
    """Return `text` in at most `limit` bytes of UTF-8, giving up its middle if it has to."""
    data = utf8(text if len(text) <= 2 * limit else text[:limit] + text[-limit:])
    if len(data) > limit:
        half = (limit - len(_CUT)) // 2
        data = data[:half] + _CUT + data[-half:]
    return data.decode("utf-8", "ignore")


def message_of(subject: object) -> str:
    """Return `str(subject)`, or what CPython prints for an exception when that fails."""
    try:
        return str.__str__(str(subject))
    except BaseException:
        return "<exception str() failed>"
