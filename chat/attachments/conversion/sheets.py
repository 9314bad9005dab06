"""Writes a sheet as CSV that keeps its rows and columns in place."""

import csv
import io
from collections.abc import Iterable

from .text import TEXT_LIMIT, TooLong

LONGEST_GAP = 20


def as_csv(rows: Iterable[list[str]]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    gap = 0
    for row in rows:
        while row and not row[-1]:
            row.pop()
        if not row:
            gap += 1
            continue
        output.write("\n" * gap if gap <= LONGEST_GAP else f"[{gap} empty rows]\n")
        writer.writerow(row)
        gap = 0
        if output.tell() > TEXT_LIMIT:
            raise TooLong
    return output.getvalue()
