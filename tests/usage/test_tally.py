import pytest

from chat.usage import add, dollars


@pytest.mark.parametrize(
    ("tally", "shown"),
    [
        ({}, "$0.00"),
        ({"cost": "0.012345"}, "$0.0123"),
        ({"cost": "0.5"}, "$0.50"),
        ({"cost": "0.99999"}, "$1.00"),
        ({"cost": "1234.567"}, "$1,234.57"),
        ({"cost": "0.00002"}, "under $0.0001"),
        ({"cost": "0.01", "estimated": True}, "about $0.01"),
        ({"cost": None}, "unknown cost"),
        (add({"cost": None}, {"cost": "0.25"}), "at least $0.25"),
        (add({"cost": None}, {"cost": "0"}), "unknown cost"),
        (add({"cost": None}, {"cost": None}), "unknown cost"),
        (add(add({"cost": None}, {"cost": "1"}), {"cost": "1"}), "at least $2.00"),
    ],
)
def test_dollars_say_how_sure_they_are(tally, shown):
    assert dollars(tally) == shown


def test_adding_is_exact_and_keeps_the_mark_of_an_estimate():
    first = {"input": 1, "cost": "0.1", "estimated": True}
    second = {"input": 2, "output": 3, "cost": "0.2", "estimated": False}
    assert add(first, second) == {"input": 3, "output": 3, "cost": "0.3", "estimated": True}
    assert add({}, second) == second
    assert add({}, {}) == {}
