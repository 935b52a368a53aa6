"""Rows as a Markdown table. Values stay as they are written, so no number or date is misread."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from .reading import MOST_BYTES, Reading
from .text import decode

# The first wins a tie: a comma is the likeliest to be part of a value.
_DELIMITERS = "\t;,|"
_EXCELS_HINT = re.compile(r'"?sep=(.)"?(?:\r\n?|\n)')
_LINE_BREAK = re.compile(r"\r\n?|\n")


def from_csv(reading: Reading) -> str:
    text = decode(reading)
    csv.field_size_limit(len(text) + 1)
    if hint := _EXCELS_HINT.match(text):
        return table(_rows(text[hint.end() :], hint[1]))
    sample = text[: 1 << 18]
    return table(_rows(text, max(_DELIMITERS, key=lambda delimiter: _regular_rows(sample, delimiter))))


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _regular_rows(text: str, delimiter: str) -> int:
    """How many rows it splits alike. `csv.Sniffer` is misled by decimal commas, and by a title above the header."""
    widths = Counter(len(row) for row in islice(_rows(text, delimiter), 200) if len(row) > 1)
    return max(widths.values(), default=0)


def table(rows: Iterable[Iterable[str]]) -> str:
    """Empty rows are left out. Rows of one cell above the first wider row are titles, and come before the table."""
    kept, size = [], 0
    for row in rows:
        cells = [_LINE_BREAK.sub("<br>", cell.strip()).replace("|", r"\|") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            kept.append(cells)
            size += sum(map(len, cells)) + 3 * len(cells)
        if size > MOST_BYTES:
            break
    if not kept:
        return ""
    start = next((number for number, cells in enumerate(kept[:10]) if len(cells) > 1), 0)
    width = max(map(len, kept))
    header = kept[start] + [""] * (width - len(kept[start]))
    titles = "".join(f"{cells[0]}\n\n" for cells in kept[:start])
    return titles + "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * width, *kept[start + 1 :]])
