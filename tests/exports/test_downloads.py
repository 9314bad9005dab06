"""Replies as Word and rich text, and tables as Excel and CSV, read back by other libraries."""

import csv
import io
import re
import zipfile
from pathlib import Path

import docx
import openpyxl
import pytest
from django.test import Client
from django.urls import reverse
from lxml import etree, html

from chat.claude.blocks import text_block
from chat.exports import downloads
from chat.models import Message
from chat.rendering import worker
from chat.rendering.body import render_body

REPORT = Path(__file__).with_name("report.md").read_text("utf-8")
SCHEMAS = "http://schemas.openxmlformats.org"
NAMES = {
    "w": f"{SCHEMAS}/wordprocessingml/2006/main",
    "m": f"{SCHEMAS}/officeDocument/2006/math",
    "mc": f"{SCHEMAS}/markup-compatibility/2006",
}


@pytest.fixture
def download(tab):
    """Returns the response for a reply that holds `content`, a text or a list of blocks."""
    reply, client = tab.say("Write it up").last, Client()
    client.force_login(tab.user)

    def get(content, kind, **query):
        blocks = [text_block(content)] if isinstance(content, str) else content
        Message.objects.filter(pk=reply.pk).update(blocks=blocks)
        return client.get(reverse("reply_download", args=[tab.id, reply.pk, kind]), query)

    return get


def part(response, name="document"):
    xml = etree.fromstring(zipfile.ZipFile(io.BytesIO(response.content)).read(f"word/{name}.xml"))
    return lambda path: xml.xpath(path, namespaces=NAMES)


def table_of(*rows):
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def sheet_of(response):
    return openpyxl.load_workbook(io.BytesIO(response.content)).active


def rows_of(response):
    return list(csv.reader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def test_a_word_document_has_real_headings_lists_tables_links_and_footnotes(download):
    response = download(REPORT, "docx")
    assert re.fullmatch(r'attachment; filename="[\w-]+\.docx"', response["Content-Disposition"])
    document, find = docx.Document(io.BytesIO(response.content)), part(response)
    styles = {p.text: p.style.name for p in document.paragraphs}
    assert (styles["Quarterly report"], styles["Steps"]) == ("Heading 1", "Heading 2")
    assert styles["Quoted words"] == styles["Mind the needle."] == "Quote"
    assert styles["def mend(sock):\n\treturn sock  # <darned>"] == "Code"
    assert {"☑ Done", "☐ Open"} < set(styles)

    def numbering(words):
        level, number = find(f"//w:p[.//w:t='{words}']//w:numPr/*/@w:val")
        start = part(response, "numbering")(f"//w:num[@w:numId={number}]//w:startOverride/@w:val")
        return int(level), *map(int, start)

    items = ["Third", "Fourth", "Nested", "Deep", "Ninth"]
    assert list(map(numbering, items)) == [(0, 3), (0, 3), (1,), (2, 1), (0, 9)]
    first_row = [cell.text for cell in document.tables[0].rows[1].cells]
    assert first_row == ["00123", "Thread\nblue", "12", "1.50", "=1+1"]
    link = document.paragraphs[1].hyperlinks[0]
    assert (link.text, link.url) == ("the ledger", "https://example.com/a?b=1&c=%C3%A9")
    assert find("//w:r[w:rPr/w:strike]/w:t/text()") == ["not a tenth"]
    assert find("//w:p[w:pPr/w:bidi]//w:r[w:rPr/w:b]/w:t/text()") == ["نص"]
    assert len(find("//w:footnoteReference")) == len(find("//w:instrText")) == 1
    note = part(response, "footnotes")("string(//w:footnote[@w:id=1])")
    assert note == " Kept by accounts. (Since spring.)"


def test_a_formula_is_an_equation_with_its_latex_for_programs_that_have_none(download):
    find = part(
        download(r"So $\frac{a}{b}$ and" "\n" r"$$\sum_{i=1}^n x_i = \sqrt[3]{y}$$", "docx")
    )
    assert [find(f"string(//m:f/m:{name})") for name in ("num", "den")] == ["a", "b"]
    sum_ = [find(f"string(//m:oMathPara//m:nary/m:{name})") for name in ("sub", "sup", "e")]
    assert sum_ == ["i=1", "n", "xi"]
    assert find("string(//m:rad/m:deg)") == "3"
    assert find("string(//mc:Fallback)") == r"$\frac{a}{b}$"


def test_cited_sources_keep_their_numbers_pages_and_links_and_thinking_stays_out(download):
    pages = {"document_title": "plan.pdf", "start_page_number": 3, "end_page_number": 5}
    page = {"url": "https://example.com/x", "title": "A page"}
    blocks = [
        {"type": "thinking", "thinking": "Private musing", "signature": "s"},
        text_block("It holds.") | {"citations": [pages, page]},
    ]
    paragraphs = docx.Document(io.BytesIO(download(blocks, "docx").content)).paragraphs
    texts = ["It holds.[1, pages 3–4][2]", "Sources", "plan.pdf", "A page example.com"]
    assert [paragraph.text for paragraph in paragraphs] == texts
    assert paragraphs[-1].hyperlinks[0].url == page["url"]


AWKWARD = [
    "- \n- > quoted\n- ```\n  fenced\n  ```\n- - doubled\n- | cell |\n  |---|\n  | under |",
    "".join(f"{'  ' * depth}- level{depth}\n" for depth in range(14)),
    "![alt words](https://example.com/a.png) [anchor](#there) <b>tagged</b> bell\x07 form\x0cfeed",
    "Seen[^a]\n\n[^a]: | noted |\n    |---|\n    | table |\n\n[^b]: one[^c]\n[^c]: other[^b]",
    "Self[^a]\n\n[^a]: first[^a] [^b]\n\n[^b]: - listed\n\n    second\n\n[^unused]: spare",
    "# Head[^a] with [**`link`**](https://example.com/" + "x" * 3000 + ")\n\n[^a]: note",
    "> " * 80 + "buried\nlines",
    "| head |\n|---|",
]


def test_no_word_on_the_page_is_missing_from_word_or_the_clipboard(download):
    for text in AWKWARD:
        page = html.fromstring(render_body([text_block(text)], interactive=False))
        shown = set(re.findall(r"[a-z]{3,}\d*", " ".join(page.itertext()))) - {"text"}
        response = download(text, "docx")
        word = [
            words
            for name in ("document", "footnotes")
            for words in part(response, name)("//w:t/text()")
        ]
        copied = html.fromstring(download(text, "html").content.decode()).itertext()
        for pieces in (word, copied):
            assert shown <= set(re.findall(r"[a-z]{3,}\d*", " ".join(pieces))), text[:80]


def test_a_formula_that_never_ends_stays_as_latex(download, monkeypatch):
    monkeypatch.setattr(worker, "CPU_SECONDS", 0.3)
    formula = "$$" + r"\sqrt[" * 60 + "$$"
    assert part(download(f"# Kept\n\n{formula}", "docx"))("//w:t/text()") == ["Kept", formula]


def test_what_is_too_costly_is_refused_in_words(download, monkeypatch):
    monkeypatch.setattr(worker, "CPU_SECONDS", 0.001)
    response = download("*word* " * 50_000, "html")
    assert (response.status_code, response.text) == (400, downloads.TOO_LARGE)


def test_rich_text_is_plain_html_that_is_never_served_as_a_page(download):
    response = download(REPORT + "\n<script>alert(1)</script>", "html")
    assert response["Content-Type"].startswith("text/plain")
    copied = html.fromstring(response.text)
    assert copied.xpath("//h1/text()") == ["Quarterly report"]
    assert copied.xpath("//td/code/text()") == ["$x^2$"]
    assert not copied.xpath("//script | //button | //math | //@class")


TEXTS = ["=1+1", "+4930123", "@SUM(A1)", "-2+3", "00123", "1E5", "3/4", "#N/A", "TRUE", "1" * 20]


def test_text_stays_text_in_excel(download):
    sheet = sheet_of(download(table_of(["=head"] * len(TEXTS), TEXTS), "xlsx"))
    assert [cell.value for cell in sheet[2]] == TEXTS
    assert {cell.data_type for row in sheet for cell in row} == {"s"}


def test_only_a_column_of_unmistakable_numbers_becomes_numbers(download):
    columns = {
        ("12", "-3", ""): [12, -3, None],
        ("1.50", "20.25", "7"): [1.5, 20.25, 7],
        ("02134", "90210", "10001"): ["02134", "90210", "10001"],
        ("3.9", "3.10", "3.11"): ["3.9", "3.10", "3.11"],
        ("1.200", "12.500", "900"): ["1.200", "12.500", "900"],
    }
    sheet = sheet_of(download(table_of("abcde", *zip(*columns, strict=True)), "xlsx"))
    assert [[cell.value for cell in column[1:]] for column in sheet.columns] == [*columns.values()]
    assert sheet["B2"].number_format == "0.00"


def test_csv_disarms_formulas_and_changes_nothing_else(download):
    cells = ["=1+1", "a;=2", "00123", "-3.5", 'Zoë, "Z"', "[shop](https://example.com)", "~~9~~ 8"]
    response = download(table_of("abcdefg", cells), "csv")
    assert response.content.startswith(b"\xef\xbb\xbf")
    assert rows_of(response)[1] == [
        *["'=1+1", "a;'=2", "00123", "-3.5", 'Zoë, "Z"', "shop (https://example.com)", "~~9~~ 8"]
    ]


def test_a_long_table_that_the_page_shows_in_pieces_is_one_table(download):
    rows = [["n", "square"], *([str(n), str(n * n)] for n in range(1000))]
    text = f"{table_of(*rows)}\n\n{table_of(['second'], ['x'])}"
    assert rows_of(download(text, "csv")) == rows
    assert rows_of(download(text, "csv", table=2)) == [["second"], ["x"]]
    assert {download(text, "csv", table=n).status_code for n in (0, 3, -1, "x")} == {404}
    assert download(text, "exe").status_code == 404


def test_a_cell_that_excel_would_cut_short_is_refused_and_fits_in_csv(download):
    text = table_of(["essay"], ["x" * 40_000])
    assert download(text, "xlsx").text == downloads.LONG_CELL
    assert len(rows_of(download(text, "csv"))[1][0]) == 40_000
