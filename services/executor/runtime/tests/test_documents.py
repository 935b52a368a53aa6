"""The Markdown that documents get."""

import datetime
import io
import zipfile

import openpyxl
import pypdf
import pytest
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

import coilpen_documents
from coilpen_documents import formats

PRICES = "| Café | Prix |\n| --- | --- |\n| crème | 3,50 € |\n"


@pytest.fixture
def extract(tmp_path):
    def read(name, data):
        (tmp_path / "document").write_bytes(data)
        return coilpen_documents.extract(str(tmp_path / "document"), name)

    return read


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def dictionary(**members):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in members.items()})


def pdf(*pages, password=None):
    writer = pypdf.PdfWriter()
    for text in pages:
        page, contents = writer.add_blank_page(200, 200), DecodedStreamObject()
        font = dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F=font))
        contents.set_data(f"BT /F 12 Tf 20 100 Td ({text}) Tj ET".encode())
        page.replace_contents(contents)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


def docx(body):
    def save(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
            archive.writestr("word/document.xml", f'<document xmlns="{namespace}"><body>{body}</body></document>')

    return saved(save)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "Café;Prix\r\ncrème;3,50 €\r\n",
        "Café\tPrix\rcrème\t3,50 €",
        'Café, Prix,\n\n,,\ncrème, "3,50 €",\n',
        "sep=:\nCafé:Prix\ncrème:3,50 €\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(extract, text, encoding):
    assert extract("prix.CSV", text.encode(encoding)).markdown == PRICES


def test_a_title_comes_before_its_table_and_a_cell_cannot_break_it(extract):
    text = b'Prices, by day\n\na;b\n"x|y";"1\n2";extra\n3;4\n'
    expected = "Prices, by day\n\n| a | b |  |\n| --- | --- | --- |\n| x\\|y | 1<br>2 | extra |\n| 3 | 4 |\n"
    assert extract("a.csv", text) == (expected, "")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Größenänderung für Müller", "cp1252"),
        ("Отчёт по продажам за первый квартал показывает устойчивый рост во всех регионах.", "cp1251"),
        ("第一四半期の売上報告によると、すべての地域で着実な成長が見られました。", "shift_jis"),
    ],
)
def test_a_guessed_encoding_is_noted(extract, text, encoding):
    markdown, note = extract("notes.txt", text.encode(encoding))
    assert markdown == text
    assert "was read as" in note


def test_html_is_read_in_its_declared_encoding_and_without_its_scripts(extract):
    page = '<meta charset="iso-8859-2"><script>x()</script><h1>Łódź</h1><ul><li>a_b</ul>'
    assert extract("a.html", page.encode("iso-8859-2")) == ("# Łódź\n\n* a_b\n", "")
    assert extract("a.html", b'<meta charset="ISO-8859-1">3 \x80') == ("3 €\n", "")


def test_a_docx_keeps_its_emphasis_and_its_tables(extract):
    cells = [[f"<tc><p><r><t>{it}</t></r></p></tc>" for it in row] for row in (["Café", "Prix"], ["crème", "3,50 €"])]
    rows = "".join(f"<tr>{''.join(row)}</tr>" for row in cells)
    document = docx(f"<p><r><rPr><b/></rPr><t>Menu</t></r></p><tbl>{rows}</tbl>")
    assert extract("a.docx", document) == (f"**Menu**\n\n{PRICES}", "")


def test_a_workbook_shows_every_sheet_and_a_formula_that_has_no_value(extract):
    book = openpyxl.Workbook()
    book.active.append(["day", "share", "twice"])
    book.active.append([datetime.date(2026, 1, 2), 0.1 + 0.2, "=B2*2"])
    book.create_sheet("空")
    table = "| day | share | twice |\n| --- | --- | --- |\n| 2026-01-02 | 0.3 | =B2*2 |\n"
    assert extract("a.xlsx", saved(book.save)) == (f"## Sheet\n\n{table}\n## 空\n\n", "")


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_is_read_by_the_page_whatever_its_name(extract, password):
    markdown, note = extract("scan", pdf("First", "", password=password))
    assert (markdown, note) == ("## Page 1\n\nFirst\n\n## Page 2\n\n\n", "no text was found on 1 of its 2 pages")


@pytest.mark.parametrize(
    ("name", "make", "why"),
    [
        ("a.pdf", lambda: pdf("First", password="secret"), "password"),
        ("a.pdf", lambda: pdf(""), "no text"),
        ("a.pdf", lambda: pdf("First")[:100], "damaged"),
        ("a.xlsx", lambda: b"a,b\n", "is not a .xlsx file"),
        ("a.docx", lambda: bytes.fromhex("d0cf11e0a1b11ae1"), "password"),
        ("a.docx", lambda: docx(" " * (2 << 20)), "unpacks to more than 1 MiB"),
        ("a.png", lambda: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "such as NUL"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(extract, monkeypatch, name, make, why):
    monkeypatch.setattr(formats, "_MOST_UNPACKED_BYTES", 1 << 20)
    markdown, note = extract(name, make())
    assert markdown is None
    assert why in note


def test_long_text_is_cut_between_characters_and_says_so(extract):
    markdown, note = extract("a.txt", ("語" * 3_000_000).encode())
    assert markdown == "語" * ((8 << 20) // 3) + f"\n\n[Cut: {note}.]\n"


def test_an_empty_file_has_an_empty_companion(extract):
    assert extract("a.csv", b"") == extract("a.txt", b"") == ("", "")
