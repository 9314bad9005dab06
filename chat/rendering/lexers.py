"""Pygments' lexers, loaded when first needed and spared most of their failed matches.

A lexer tries a state's rules one by one, some thirty for each token. Here it is given only those
that can begin with the next character, in the same order, so the tokens stay the same.
"""

import re
import string
from collections.abc import Iterator
from functools import cache, cached_property
from re import _parser  # type: ignore[attr-defined]
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pygments.lexer import Lexer

Rule = tuple[Any, Any, Any]  # A pattern's `match` method, an action, and a change of state.

FEWEST_RULES = 10  # Fewer are as quickly tried in turn.
PRINTABLE = frozenset(string.printable)  # Before any other character, every rule is tried.
NOTHING = ""  # Among the characters that a pattern can begin with, if it can match none at all.
CATEGORIES = {
    "DIGIT": string.digits,
    "SPACE": string.whitespace,
    "WORD": string.ascii_letters + string.digits + "_",
}

loaded: dict[str, "Lexer"] = {}


def load(language: str) -> "Lexer | None":
    # Asking Pygments for an unknown name would search every installed package for plug-ins.
    if language not in loaded and language in _known_languages():
        from pygments.lexers import get_lexer_by_name

        lexer: Any = get_lexer_by_name(language, startinline=True)
        lexer._tokens = {
            state: _Rules(rules) if len(rules) >= FEWEST_RULES else rules
            for state, rules in getattr(lexer, "_tokens", {}).items()
        }
        loaded[language] = lexer
    return loaded.get(language)


@cache
def _known_languages() -> frozenset[str]:
    from pygments.lexers import get_all_lexers

    return frozenset(name for lexer in get_all_lexers(plugins=False) for name in lexer[1])


class _Rules:
    """Stands in for a state's list of rules."""

    def __init__(self, rules: list[Rule]) -> None:
        self._rules = rules

    def __iter__(self) -> Iterator[Rule]:
        # Pygments tells the position only to a rule. This one never fits, and adds those that may.
        def choose(text: str, position: int, end: int = 0) -> None:
            rules[0] = (None, None, None)  # Or each token would leave a cycle for the collector.
            rules.extend(self._by_character.get(text[position : position + 1], self._rules))

        rules: list[Rule] = [(choose, None, None)]
        return iter(rules)

    @cached_property
    def _by_character(self) -> dict[str, list[Rule]]:
        starts = [(rule, _pattern_starts(rule[0].__self__)) for rule in self._rules]
        return {c: [rule for rule, some in starts if c in some] for c in PRINTABLE}


@cache
def _pattern_starts(pattern: re.Pattern[str]) -> frozenset[str]:
    starts = _sequence_starts(_parser.parse(pattern.pattern, pattern.flags))
    return PRINTABLE if NOTHING in starts else frozenset(starts | set(map(str.swapcase, starts)))


def _sequence_starts(nodes: Any) -> set[str]:
    starts = {NOTHING}
    for kind, value in nodes:
        if NOTHING in starts:
            starts = (starts - {NOTHING}) | _starts(kind.name, value)
    return starts


def _starts(kind: str, value: Any) -> set[str]:
    """What a parsed node can begin with. Too much only costs time."""
    match kind:
        case "LITERAL":
            return {chr(value)}
        case "RANGE":
            return set(map(chr, range(value[0], min(value[1] + 1, 128))))
        case "CATEGORY":
            members = set(CATEGORIES[value.name.rpartition("_")[2]])
            return set(PRINTABLE - members) if "NOT" in value.name else members
        case "IN" if value[0][0].name == "NEGATE":
            return set(PRINTABLE - _starts("IN", value[1:]))
        case "IN":
            return set().union(*(_starts(each.name, member) for each, member in value))
        case "BRANCH":
            return set().union(*map(_sequence_starts, value[1]))
        case "SUBPATTERN":
            return _sequence_starts(value[-1])
        case "MAX_REPEAT" | "MIN_REPEAT":
            return _sequence_starts(value[-1]) | (set() if value[0] else {NOTHING})
        case "AT" | "ASSERT" | "ASSERT_NOT":
            return {NOTHING}
    return {NOTHING, *PRINTABLE}
