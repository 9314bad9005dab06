"""Writes a workbook as text: each sheet under its name, as CSV.

openpyxl reads it, because anydoc gives only what the screen shows. That would round 12.5 to 13,
and drop hidden rows, hidden sheets and formulas that were never computed.
"""

import io
import re
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import repeat
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from .markup import LOWERED, RAISED, spell_scripts
from .package import Package, attribute, name_of
from .sheets import as_csv

FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
# Quoted or escaped text, a currency as `[$€-407]`, padding, a colour or condition, any other sign.
FORMAT_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].|\[[^\]]*\]|General|(.)')


def read(package: Package) -> str:
    _prepare(package)
    content = package.zipped()
    # A cell gives either its last computed value or its formula, so the file is read both ways.
    values, formulas = (
        openpyxl.load_workbook(
            io.BytesIO(content), read_only=True, data_only=computed, keep_links=False
        )
        for computed in (True, False)
    )
    has_formulas = any(FORMULA.search(package.parts[p]) for p in package.matching(r"xl/.*\.xml"))
    sections, has_cells = [], False
    for sheet, formula_sheet in zip(values.worksheets, formulas.worksheets, strict=True):
        # Programs often declare the wrong extent, and cells outside it would be dropped.
        sheet.reset_dimensions()
        formula_sheet.reset_dimensions()
        formula_rows = formula_sheet.values if has_formulas else repeat(repeat(None))
        rows = zip(sheet.rows, formula_rows, strict=False)
        table = as_csv(list(map(_shown, *row)) for row in rows)
        hidden = "" if sheet.sheet_state == "visible" else " (hidden)"
        sections.append(f"## Sheet: {sheet.title}{hidden}\n{table}")
        has_cells |= bool(table)
    return spell_scripts("\n".join(sections)) if has_cells else ""


def _prepare(package: Package) -> None:
    for path in package.matching(r"xl/styles\.xml"):
        with package.editing(path) as root:
            # openpyxl refuses many a font or fill that Excel takes. Only number formats matter.
            root[:] = [each for each in root if name_of(each) in ("numFmts", "cellXfs")]
            for style in root.iterfind("{*}cellXfs/{*}xf"):
                style[:], style.attrib = [], {"numFmtId": style.get("numFmtId", "0")}
    for path in package.matching(r"xl/(sharedStrings|worksheets/[^/]+)\.xml"):
        if b"vertAlign" in package.parts[path]:
            with package.editing(path) as root:
                for run in root.iterfind(".//{*}r"):
                    height = attribute(run.find("{*}rPr/{*}vertAlign"), "val")
                    if height.endswith("script") and (text := run.find("{*}t")) is not None:
                        marks = RAISED if height == "superscript" else LOWERED
                        text.text = marks.format(text.text or "")


def _shown(cell: Any, formula: Any) -> str:
    match cell.value:
        case None if formula is None or cell.data_type == "str":  # Computed, and found empty.
            return ""
        case None:
            return str(getattr(formula, "text", formula))
        case bool(value):
            return str(value).upper()
        case int(value) | float(value):
            return _number(value, cell.number_format or "")
        case datetime() as value:
            return str(value.date() if value.time() == time() else value)
        case timedelta() as value:
            minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case date() | time() as value:
            return value.isoformat()
        case value:
            return unescape(str(value)).replace("\r\n", "\n").replace("\r", "\n")


def _number(value: float, number_format: str) -> str:
    """The exact value, with what its format says of its meaning: a unit, or the shape of a code."""
    tokens, signs, unit = _parse(number_format)
    # Excel itself keeps 15 digits; the rest is noise from binary fractions.
    if "%" in signs:
        return f"{value * 100:.15g}%"
    digits = str(value) if isinstance(value, int) else f"{value:.15g}"
    if digits.isdigit() and signs.strip("0") == "" and len(digits) <= len(signs) > 1:
        padded = iter(digits.zfill(len(signs)))
        return "".join(next(padded) if is_sign else text for text, is_sign in tokens).strip()
    is_scaled = signs.endswith(",")  # Its unit, such as "M", is that of the rounded figure.
    if is_scaled:
        unit = re.sub(r"(?i)\b(k|m|mm|mn|b|bn|mio|tsd|thousands?|millions?)\b\.?", "", unit).strip()
    return f"{digits} {unit}" if unit else digits


@cache
def _parse(number_format: str) -> tuple[list[tuple[str, bool]], str, str]:
    """The pieces of the format for positive numbers, its signs for digits, and its other words."""
    tokens = []
    for quoted, escaped, currency, sign in FORMAT_TOKEN.findall(number_format):
        if sign == ";":
            break
        tokens.append((quoted + escaped + currency + sign, sign in tuple("0#?.,%Ee+/@")))
    signs = "".join(text for text, is_sign in tokens if is_sign)
    words = "".join(" " if is_sign else text for text, is_sign in tokens)
    # Words alone, as in `"Yes";;"No"`, stand for one range of values and are no unit.
    is_unit = signs or "General" in number_format
    return tokens, signs, " ".join(filter(None, (w.strip("()-") for w in words.split() if is_unit)))
