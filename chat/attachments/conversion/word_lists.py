"""The numbers of lists and clauses, which Word works out as it draws and people refer to."""

import re
from typing import Any

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
ROMAN_VALUES = (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1)
ROMAN_SIGNS = ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i")


def value_of(element: Any, path: str) -> str:
    found = element.find("/".join(W + name for name in path.split("/")))
    return "" if found is None else str(found.get(f"{W}val", ""))


class Lists:
    def __init__(self, roots: list[Any]) -> None:
        self.instances = {
            each.get(f"{W}numId"): each for root in roots for each in root.findall(f"{W}num")
        }
        self.levels = {
            definition.get(f"{W}abstractNumId"): _by_depth(definition, "lvl")
            for root in roots
            for definition in root.findall(f"{W}abstractNum")
        }
        # Lists of one definition count on from each other, unless one says that it starts anew.
        self.counts: dict[str, dict[int, int]] = {}
        self.begun: set[tuple[str, int]] = set()

    def next_label(self, list_id: str, depth: int) -> str:
        """The label of the next item, such as "2.1" or "-". Empty outside a list."""
        if list_id not in self.instances:
            return ""
        definition = value_of(self.instances[list_id], "abstractNumId")
        overrides = _by_depth(self.instances[list_id], "lvlOverride")
        levels = self.levels.get(definition, {}).copy()
        for override in overrides.values():
            levels |= _by_depth(override, "lvl")
        if depth not in levels or value_of(levels[depth], "numFmt") == "bullet":
            return "-"

        counts = {d: n for d, n in self.counts.get(definition, {}).items() if d <= depth}
        restart = value_of(overrides[depth], "startOverride") if depth in overrides else ""
        if restart and (list_id, depth) not in self.begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else _start(levels[depth])
        self.begun.add((list_id, depth))
        self.counts[definition] = counts

        def number(placeholder: re.Match[str]) -> str:
            at = int(placeholder[1]) - 1
            level = levels.get(at, levels[depth])
            return _spelt(counts.setdefault(at, _start(level)), value_of(level, "numFmt"))

        return re.sub(r"%([1-9])", number, value_of(levels[depth], "lvlText"))


def _by_depth(parent: Any, name: str) -> dict[int, Any]:
    return {int(each.get(f"{W}ilvl", 0)): each for each in parent.findall(W + name)}


def _start(level: Any) -> int:
    return int(value_of(level, "start") or 1)


def _spelt(number: int, style: str) -> str:
    if style.endswith("Letter") and number > 0:
        spelt = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif style.endswith("Roman"):
        spelt = ""
        for value, sign in zip(ROMAN_VALUES, ROMAN_SIGNS, strict=True):
            count, number = divmod(number, value)
            spelt += sign * count
    else:
        return "" if style == "none" else str(number)
    return spelt.upper() if style.startswith("upper") else spelt
