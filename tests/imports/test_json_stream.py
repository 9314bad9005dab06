import io
import json

import pytest

from chat.imports import json_stream
from chat.imports.json_stream import Damage, JsonStream


def read(content):
    return list(JsonStream(io.BytesIO(content)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_no_value_changes_at_the_edge_of_the_window(monkeypatch, encoding):
    values = [-0.25, 1.5e-300, 10**30, True, None, 'é😀\ud83d\n{"\\', {"a": [12]}]
    for window in range(1, 30):
        monkeypatch.setattr(json_stream, "WINDOW", window)
        assert read(json.dumps(values).replace("\\u00e9", "é").encode(encoding)) == values


def test_numbers_that_json_cannot_hold_read_as_null():
    assert read(b'{"a": [NaN, -Infinity, 1e999]}') == [{"a": [None, None, None]}]


def test_lines_that_are_never_closed_are_not_each_read_to_the_end_of_the_file():
    found = read(b'{"a":[\n' * 200 + b"1," * 10_000)
    assert len(found) < 10
    assert isinstance(found[-1], Damage)
    assert "Nothing after that was read" in found[-1].reason
