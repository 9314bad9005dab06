"""Documents, slides and workbooks, as the text that Claude gets."""

import io
from datetime import date, datetime, time, timedelta
from pathlib import Path

import docx
import openpyxl
import pytest
from docx.oxml.ns import nsdecls

from chat import attachments
from tests.attachments import made_files

SHEET = "xl/worksheets/sheet1.xml"
SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def text_of(owner, disk):
    def text_of(content):
        file = attachments.store(owner.pk, "file", content)
        assert attachments.read(owner.pk, file.original_sha256) == content
        return attachments.read(owner.pk, file.sha256).decode()

    return text_of


def with_body(xml):
    placeholder = "<w:p><w:r><w:t>BODY</w:t></w:r></w:p>"
    return made_files.edited(made_files.word("BODY"), "word/document.xml", placeholder, xml)


def run(text, properties=""):
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def test_a_document_keeps_headings_lists_and_tables_in_order(text_of):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Confidential"
    document.add_heading("Plan", 1)
    document.add_paragraph("First", "List Number")
    document.add_paragraph("Second", "List Number")
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Wide"
    for cell, text in zip(table.rows[1].cells, ["a|b", "two\nlines", "c"], strict=True):
        cell.text = text
    document.add_heading("Risks", 2)
    risk = document.add_paragraph("Rain", "List Bullet")
    document.add_comment(risk.runs, "And snow?", author="Reviewer")
    assert text_of(made_files.saved(document.save)) == (
        "[Page header: Confidential]\n\n# Plan\n\n1. First\n2. Second\n\n"
        "| Wide |  |  |\n| --- | --- | --- |\n| a\\|b | two<br>lines | c |\n\n"
        "## Risks\n\n- Rain[^comment0]\n\n[^comment0]: Reviewer: And snow?\n"
    )


def test_text_that_is_easily_missed_is_there_once(text_of):
    box = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    raised = '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>'
    xml = f"""
        <w:p>{run("Pay ")}<w:del><w:r><w:delText>5</w:delText></w:r></w:del>
            <w:ins>{run("10")}</w:ins>{run("3", raised)}</w:p>
        <w:sdt><w:sdtContent><w:p>{run("In a control")}</w:p></w:sdtContent></w:sdt>
        <w:p><w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing>{box}</w:drawing>
            </mc:Choice>
            <mc:Fallback><w:pict>{box}</w:pict></mc:Fallback></mc:AlternateContent></w:r></w:p>
        <w:p><m:oMath><m:f><m:num><m:r><m:t>a</m:t></m:r></m:num>
            <m:den><m:r><m:t>b</m:t></m:r></m:den></m:f></m:oMath></w:p>
    """
    assert text_of(with_body(xml)) == "Pay 10^3\n\nIn a control\n\nBoxed\n\n$\\frac{a}{b}$\n"


def test_footnotes_and_struck_out_text_keep_their_meaning(text_of):
    struck, mark = "<w:rPr><w:strike/></w:rPr>", '<w:r><w:footnoteReference w:id="2"/></w:r>'
    content = with_body(f"<w:p>{run('May', struck)}{run(' June')}{mark}</w:p>")
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/footnotes"
    link = f'<Relationship Id="notes" Type="{kind}" Target="footnotes.xml"/></Relationships>'
    content = made_files.edited(content, "word/_rels/document.xml.rels", "</Relationships>", link)
    notes = f"""<w:footnotes {nsdecls("w")}><w:footnote w:id="0"><w:p/></w:footnote>
        <w:footnote w:id="2"><w:p>{run("At the latest.")}</w:p></w:footnote></w:footnotes>"""
    content = made_files.archive(made_files.unpacked(content) | {"word/footnotes.xml": notes})
    assert text_of(content) == "~~May~~ June[^fn2]\n\n[^fn2]: At the latest.\n"


def test_symbols_and_ticked_boxes_are_not_lost(text_of):
    def symbol(font, code):
        return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'

    def box(state):
        field = f'<w:ffData><w:checkBox><w:default w:val="0"/>{state}</w:checkBox></w:ffData>'
        end = '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
        return f'<w:r><w:fldChar w:fldCharType="begin">{field}</w:fldChar></w:r>{end}'

    dose = symbol("Symbol", "F0A3") + run("5 ") + symbol("Symbol", "F06D") + run("g")
    marks = box("<w:checked/>") + box("") + symbol("Wingdings", "F0FC") + symbol("Other", "F021")
    assert text_of(with_body(f"<w:p>{dose}</w:p><w:p>{marks}</w:p>")) == "≤5 μg\n\n☒☐✓[Symbol]\n"


def test_clauses_have_the_numbers_that_word_shows(text_of):
    levels = [("upperRoman", "%1."), ("lowerLetter", "%1(%2)")]
    definition = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{style}"/>'
        f'<w:lvlText w:val="{label}"/></w:lvl>'
        for depth, (style, label) in enumerate(levels)
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="90">{definition}</w:abstractNum>'
        '<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>'
        '<w:num w:numId="91"><w:abstractNumId w:val="90"/>'
        '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>'
    )
    body = "".join(
        f'<w:p><w:pPr><w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{number}"/></w:numPr>'
        f"</w:pPr>{run('x')}</w:p>"
        for number, depth in [(90, 0), (90, 1), (90, 1), (90, 0), (90, 1), (91, 0), (90, 0)]
    )
    end = "</w:numbering>"
    content = made_files.edited(with_body(body), "word/numbering.xml", end, numbering + end)
    assert text_of(content) == "I. x\n    I(a) x\n    I(b) x\nII. x\n    II(a) x\n\nIX. x\nX. x\n"


def test_a_picture_in_a_document_is_not_left_out_silently(owner, disk):
    document = docx.Document()
    document.add_picture(io.BytesIO(made_files.picture()))
    file = attachments.store(owner.pk, "a.docx", made_files.saved(document.save))
    assert "without the pictures" in file.as_block()["note"]
    assert attachments.read(owner.pk, file.sha256) == b"[Picture]\n"


def test_a_workbook_gives_every_sheet_with_its_cells_in_place(text_of):
    content = made_files.workbook(
        Sales=[["Item", "Cost"], ["Café, large", 0.1 + 0.2], [], [None, "=SUM(B2:B3)", True]],
        Dates=[[date(2024, 2, 1), datetime(2024, 2, 1, 9, 30), time(9), timedelta(hours=26)]],
    )
    assert text_of(content) == (
        '## Sheet: Sales\nItem,Cost\n"Café, large",0.3\n\n,=SUM(B2:B3),TRUE\n\n'
        "## Sheet: Dates\n2024-02-01,2024-02-01 09:30:00,09:00:00,26:00:00\n"
    )


def test_formats_that_change_a_numbers_meaning_are_kept(text_of):
    book = openpyxl.Workbook()
    book.active.append([0.075, 501])
    book.active["A1"].number_format, book.active["B1"].number_format = "0.0%", "00000"
    book.create_sheet("Workings").sheet_state = "hidden"
    expected = "## Sheet: Sheet\n7.5%,00501\n\n## Sheet: Workings (hidden)\n"
    assert text_of(made_files.saved(book.save)) == expected


@pytest.mark.parametrize(
    ("number_format", "shown"),
    [
        ('"$"#,##0.00', "12.5 $"),
        ("#,##0.00\\ [$€-407]", "12.5 €"),
        ("[$CHF] 0.00", "12.5 CHF"),
        ('"R$" 0.00', "12.5 R$"),
        ('0 "CHF"', "12.5 CHF"),
        ('General" kg"', "12.5 kg"),
        ('0.0,,"M"', "12.5"),
        ("#,##0.00_);[Red](#,##0.00)", "12.5"),
        ("0.00E+00", "12.5"),
        ("[$-409]0.00", "12.5"),
        ("#,##0.00\\ _€", "12.5"),  # Only as much space as the sign would take.
    ],
)
def test_an_amount_keeps_its_currency(text_of, number_format, shown):
    book = openpyxl.Workbook()
    book.active.append([12.5])
    book.active["A1"].number_format = number_format
    assert text_of(made_files.saved(book.save)) == f"## Sheet: Sheet\n{shown}\n"


def test_a_computed_value_wins_over_its_formula(text_of):
    content = made_files.workbook(S=[["=1+1", '=""', "end"]])
    content = made_files.edited(content, SHEET, "<f>1+1</f><v></v>", "<f>1+1</f><v>2</v>")
    content = made_files.edited(content, SHEET, '<c r="B1">', '<c r="B1" t="str">')
    assert text_of(content) == "## Sheet: S\n2,,end\n"


def test_cells_outside_the_declared_extent_are_read(text_of):
    content = made_files.edited(made_files.workbook(S=[[1, 2], [3, 4]]), SHEET, "A1:B2", "A1:A1")
    assert text_of(content) == "## Sheet: S\n1,2\n3,4\n"


def test_a_long_gap_is_counted_and_not_spelt_out(text_of):
    content = made_files.workbook(S=[[1], *[[]] * 500, [2]])
    assert text_of(content) == "## Sheet: S\n1\n[500 empty rows]\n2\n"


SLIDES = "[Slide 1]\n\nSpring\n\nArea 40 m^2\n\n> Notes: Mention the rent\n\n[Slide 2]"
MEANINGS = {
    "word-equation.docx": r"$\sqrt[3]{27}$",
    "word-superscript.docx": "10^(-6) mol",
    "word-dropdown.docx": "Status: Rejected",
    "word-field-link.docx": "[our page](https://example.org/booking)",
    "xlsx-textbox.xlsx": "[Text box in Data: All figures are in thousands]",
    "xlsx-link.xlsx": "[Link in Data!B2: <https://example.org/quote-17>]",
    "xlsx-format.xlsx": "02134-0012\ninvoice,INV-0042\nfee,30 CHF",
    "xlsx-escape.xlsx": '"4 Mill Lane\nOakhollow"',
    "xlsx-styles.xlsx": "lanterns,14",
    "xlsx-strict.xlsx": "barley,88",
    "slides.pptx": SLIDES,
    "slides.odp": SLIDES,
    "text.odt": "10^(-6) of H_(2)O on the 1st",
    "text.rtf": "10^(-6) of H_(2)O on the 1st",
    "commented.odt": "[Comment by Rev: And snow?]Rain",
    "book.ods": "13 (exactly 12.5),2023-03-15",
}


@pytest.mark.parametrize("name", MEANINGS)
def test_a_document_keeps_its_meaning(text_of, name):
    text = text_of((SAMPLES / name).read_bytes())
    assert MEANINGS[name] in text
    assert "Also in the document" not in text


@pytest.mark.parametrize(
    ("name", "text", "loss"),
    [("text.doc", "1. One\n    - Inner", "page headers"), ("book.xls", "Item,Cost", "hidden rows")],
)
def test_an_old_format_is_read_and_its_note_says_what_it_loses(accepted, name, text, loss):
    file, content = accepted(name, (SAMPLES / name).read_bytes())
    assert text in content.decode()
    assert loss in file.note


def test_a_book_keeps_its_exponents(text_of):
    package = """<package xmlns="http://www.idpf.org/2007/opf"><manifest>
        <item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>
        <spine><itemref idref="a"/></spine></package>"""
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="book.opf"/></container>',
        "book.opf": package,
        "a.xhtml": '<html><body><p>E = mc<sup>2</sup>, <span class="a">10</span>'
        '<span class="a up">-6</span> H<span style="vertical-align:sub">2</span></p></body></html>',
        "book.css": ".a { vertical-align: 0 } .b, span.up { color: red; vertical-align: super }",
    }
    assert text_of(made_files.archive(parts)) == "E = mc^2, 10^(-6) H_2\n"


def test_text_that_the_converter_passes_over_is_added(text_of):
    content = with_body(f"<w:p>{run('Seen')}</w:p><w:novelty><w:p>{run('Not')}</w:p></w:novelty>")
    assert text_of(content) == "Seen\n\n[Also in the document: Not]\n"


def test_the_data_behind_a_citation_is_not_taken_for_text(text_of):
    begin = '<w:fldChar w:fldCharType="begin"><w:fldData>PEVuZE5vdGU+</w:fldData></w:fldChar>'
    code = '<w:instrText>ADDIN CITE</w:instrText><w:fldChar w:fldCharType="separate"/>'
    end = '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    assert text_of(with_body(f"<w:p><w:r>{begin}{code}</w:r>{run('(1)')}{end}</w:p>")) == "(1)\n"


def test_a_sheets_comments_and_hidden_rows_reach_claude(text_of):
    book = openpyxl.Workbook()
    book.active.append([7])
    book.active.row_dimensions[1].hidden = True
    book.active["A1"].comment = openpyxl.comments.Comment("An estimate", "Reviewer")
    expected = "## Sheet: Sheet\n7\n\n[Comment in Sheet!A1: An estimate]\n"
    assert text_of(made_files.saved(book.save)) == expected
