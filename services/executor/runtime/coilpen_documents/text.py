"""Turns bytes into text."""

from __future__ import annotations

import re
from contextlib import suppress

from bs4.dammit import EncodingDetector

from .reading import Reading, Unreadable

_BINARY = re.compile(r"[\x00-\x06\x0e-\x19]")
# Western languages have an accent here and there. Other scripts fill whole words with such bytes.
_NOT_WESTERN = re.compile(rb"[\xa1-\xff]{4}|[\x81-\x9f][\x80-\xff]{3}|\x00")


def decode(reading: Reading, declared: str | None = None) -> str:
    """An encoding that had to be guessed is noted, since the wrong one can look plausible."""
    # Browsers read it so, and pages rely on that for their quotation marks.
    declared = "windows-1252" if declared == "iso-8859-1" else declared
    data, marked = EncodingDetector.strip_byte_order_mark(reading.data)
    text = _strictly(data, marked or "utf-8") or _strictly(data, declared)
    if text is None and data:
        encoding = _guess(data)
        text = _strictly(data, encoding)
        reading.notes.append(f"it does not say what its encoding is, and was read as {encoding}")
    if text is None and data:
        raise Unreadable("it is not PDF, docx or xlsx, and has bytes that text does not, such as NUL")
    return text or ""


def _strictly(data: bytes, encoding: str | None) -> str | None:
    with suppress(UnicodeError, LookupError):
        if encoding and not _BINARY.search(text := data.decode(encoding)):
            return text
    return None


def _guess(data: bytes) -> str | None:
    # Statistics often take a short Western text for a Baltic or Central European one.
    if not _NOT_WESTERN.search(data) and _strictly(data, "windows-1252"):
        return "windows-1252"
    import charset_normalizer

    match = charset_normalizer.from_bytes(data).best()
    return str(match.encoding) if match else None
