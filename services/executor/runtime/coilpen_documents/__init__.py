"""Turns a document into Markdown. It runs in a sandbox, on the build of `documents.txt`."""

from __future__ import annotations

from pathlib import Path, PurePath
from typing import Callable, NamedTuple

from . import formats, tables, text
from .reading import MOST_BYTES, Reading, Unreadable

_READERS: dict[str, Callable[[Reading], str]] = {
    ".csv": tables.from_csv,
    ".docx": formats.from_docx,
    ".htm": formats.from_html,
    ".html": formats.from_html,
    ".pdf": formats.from_pdf,
    ".tsv": tables.from_csv,
    ".xhtml": formats.from_html,
    ".xlsm": formats.from_xlsx,
    ".xlsx": formats.from_xlsx,
}


class Extraction(NamedTuple):
    markdown: str | None
    note: str
    """Why there is no Markdown, or what to know about it."""


def extract(path: str, name: str) -> Extraction:
    """Read the file at `path` as the kind that `name` suggests. A kind with no reader is tried as plain text."""
    reading = Reading(Path(path).read_bytes(), [])
    suffix = ".pdf" if reading.data.startswith(b"%PDF-") else PurePath(name).suffix.lower()
    try:
        markdown = _READERS.get(suffix, text.decode)(reading)
    except Unreadable as why:
        return Extraction(None, str(why))
    except MemoryError:
        raise
    except Exception as error:  # A parser may raise anything at a damaged file.
        why_not = f"it is damaged, or is not a {suffix or 'text'} file ({type(error).__name__}: {error})"
        return Extraction(None, why_not.encode(errors="replace").decode()[:500])
    # A PDF's fonts can map to lone surrogates.
    encoded = markdown.encode(errors="replace")
    if len(encoded) <= MOST_BYTES:
        markdown = encoded.decode()
    else:
        cut = f"only the first {MOST_BYTES >> 20} MiB of its text are in the companion"
        reading.notes.append(cut)
        markdown = f"{encoded[:MOST_BYTES].decode(errors='ignore')}\n\n[Cut: {cut}.]\n"
    return Extraction(markdown, "; ".join(reading.notes))
