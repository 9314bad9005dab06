"""A workbook as text: each sheet under its name, as CSV that keeps the sheet's rows and columns."""

import csv
import io
import re
from datetime import date, datetime, time, timedelta
from typing import Any

import openpyxl

from chat.refusal import Refusal

from .text import TEXT_LIMIT, TOO_LONG

LONGEST_GAP = 20
ZERO_PADDED = re.compile("0{2,}")
LITERAL = re.compile(r'"[^"]*"|\\.')
# As `[$€-407]`, where `[$-407]` is only a language, or as a sign by itself.
CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<![\[_])((?:(?<![A-Z])[A-Z]{1,2})?[$€£¥₹₩₽])")


def read(content: bytes) -> str:
    # A cell gives either its last computed value or its formula, so the file is read both ways.
    values, formulas = (
        openpyxl.load_workbook(
            io.BytesIO(content), read_only=True, data_only=computed, keep_links=False
        )
        for computed in (True, False)
    )
    output, has_cells = io.StringIO(), False
    for sheet, formula_sheet in zip(values.worksheets, formulas.worksheets, strict=True):
        hidden = "" if sheet.sheet_state == "visible" else " (hidden)"
        output.write(f"## Sheet: {sheet.title}{hidden}\n")
        has_cells |= _write_sheet(sheet, formula_sheet, output)
        output.write("\n")
    return output.getvalue().rstrip("\n") + "\n" if has_cells else ""


def _write_sheet(sheet: Any, formula_sheet: Any, output: io.StringIO) -> bool:
    # Programs often declare the wrong extent, and cells outside it would be dropped.
    sheet.reset_dimensions()
    formula_sheet.reset_dimensions()
    writer = csv.writer(output, lineterminator="\n")
    blank_rows, has_cells = 0, False
    for cells, formulas in zip(sheet.rows, formula_sheet.values, strict=True):
        row = list(map(_shown, cells, formulas))
        while row and not row[-1]:
            row.pop()
        if not row:
            blank_rows += 1
            continue
        is_short_gap = blank_rows <= LONGEST_GAP
        output.write("\n" * blank_rows if is_short_gap else f"[{blank_rows} empty rows]\n")
        writer.writerow(row)
        blank_rows, has_cells = 0, True
        if output.tell() > TEXT_LIMIT:
            raise Refusal(TOO_LONG)
    return has_cells


def _shown(cell: Any, formula: Any) -> str:
    match cell.value:
        case None if formula is None or cell.data_type == "str":  # Computed, and found empty.
            return ""
        case None:
            return str(getattr(formula, "text", formula))
        case bool(value):
            return str(value).upper()
        case int(value) | float(value):
            number_format = cell.number_format or ""
            number = _number(value, LITERAL.sub("", number_format))
            currency = CURRENCY.search(number_format)
            return f"{number} {currency[1] or currency[2]}" if currency else number
        case datetime() as value:
            return str(value.date() if value.time() == time() else value)
        case timedelta() as value:
            minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case date() | time() as value:
            return value.isoformat()
        case value:
            return str(value)


def _number(value: float, number_format: str) -> str:
    # Excel itself keeps 15 digits; the rest is noise from binary fractions.
    if "%" in number_format:
        return f"{value * 100:.15g}%"
    digits = str(value) if isinstance(value, int) else f"{value:.15g}"
    return digits.zfill(len(number_format)) if ZERO_PADDED.fullmatch(number_format) else digits
