"""Files such as people attach."""

import io
import itertools
import math
import random

import docx
import openpyxl
from PIL import Image

from bench import texts


def attachments(count):
    """Names and contents: a photo, a document, a spreadsheet, code and notes, in turn."""
    kinds = [
        ("jpg", lambda seed: photo(3_000_000, "JPEG", seed, grain=16)),
        ("docx", _document),
        ("xlsx", _spreadsheet),
        ("ts", lambda seed: "".join(texts.deltas("code", 300, seed)).encode()),
        ("md", lambda seed: "".join(texts.deltas("markdown", 500, seed)).encode()),
    ]
    chosen = zip(range(count), itertools.cycle(kinds))
    return [(f"file-{seed}.{suffix}", make(seed)) for seed, (suffix, make) in chosen]


def photo(raw_bytes, kind, seed=0, grain=1):
    """Noise, which does not compress unless its `grain` is several pixels."""
    side = math.isqrt(raw_bytes // 3) // grain
    noise = Image.frombytes("RGB", (side, side), random.Random(seed).randbytes(side * side * 3))
    return _saved(noise.resize((side * grain, side * grain)), kind, compress_level=0)


def _document(seed):
    document, rng = docx.Document(), random.Random(seed)
    for _ in range(100):
        document.add_paragraph(texts.words(rng, 40))
    return _saved(document)


def _spreadsheet(seed):
    book, rng = openpyxl.Workbook(), random.Random(seed)
    for row in range(500):
        book.active.append([row, texts.words(rng, 2), rng.random(), rng.randrange(10**6)])
    return _saved(book)


def _saved(thing, *args, **options):
    thing.save(content := io.BytesIO(), *args, **options)
    return content.getvalue()
