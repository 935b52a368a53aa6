"""The kinds of document that a library reads."""

from __future__ import annotations

import datetime
import io
import zipfile

from bs4 import BeautifulSoup
from bs4.dammit import EncodingDetector

from .reading import Reading, Unreadable
from .tables import table
from .text import decode

_MOST_UNPACKED_BYTES = 512 << 20
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")


def from_pdf(reading: Reading) -> str:
    import pypdf

    reader = pypdf.PdfReader(io.BytesIO(reading.data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable("it is protected by a password")
    pages = [page.extract_text().strip() for page in reader.pages]
    if not any(pages):
        raise Unreadable("it has no text, and pictures of pages are not read")
    if blank := pages.count(""):
        reading.notes.append(f"no text was found on {blank} of its {len(pages)} pages")
    return "\n".join(f"## Page {number}\n\n{text}\n" for number, text in enumerate(pages, 1))


def from_html(reading: Reading) -> str:
    return _markdown(decode(reading, EncodingDetector.find_declared_encoding(reading.data, is_html=True)))


def from_docx(reading: Reading) -> str:
    import mammoth

    without_data = mammoth.images.img_element(lambda _image: {})
    return _markdown(mammoth.convert_to_html(_office_file(reading), convert_image=without_data).value)


def from_xlsx(reading: Reading) -> str:
    import openpyxl

    # A formula has no value until a spreadsheet program has saved it. Then the formula itself is shown.
    values, formulas = (
        openpyxl.load_workbook(_office_file(reading), read_only=True, data_only=data_only).worksheets
        for data_only in (True, False)
    )
    sections = []
    for sheets in zip(values, formulas):
        for sheet in sheets:
            sheet.reset_dimensions()  # Some writers get them wrong, and the rest would be skipped.
        rows = (map(_shown, *pair) for pair in zip(*(sheet.values for sheet in sheets)))
        sections.append(f"## {sheets[0].title}\n\n{table(rows)}")
    return "\n".join(sections)


def _shown(value: object, formula: object) -> str:
    if value is None:
        return formula if isinstance(formula, str) else ""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    # As a spreadsheet does, which hides the noise of binary fractions.
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _office_file(reading: Reading) -> io.BytesIO:
    if reading.data.startswith(_COMPOUND_FILE):
        raise Unreadable("it is protected by a password, or is in the format of Office 97 to 2003")
    with zipfile.ZipFile(io.BytesIO(reading.data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise Unreadable(f"it unpacks to more than {_MOST_UNPACKED_BYTES >> 20} MiB")
    return io.BytesIO(reading.data)


def _markdown(html: str) -> str:
    import markdownify

    soup = BeautifulSoup(html, "html.parser")
    for image in soup.select('img[src^="data:"]'):
        del image["src"]
    converter = markdownify.MarkdownConverter(heading_style="ATX", table_infer_header=True, escape_underscores=False)
    return f"{converter.convert_soup(soup).strip()}\n"
