"""Markdown for a running reply, which is rendered on the event loop.

Only parsing is safe there, on blocks of bounded size. Colours and formulas are asked of the
`worker`, and follow as changes of their own a moment later.
"""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

from chat.rendering import worker
from chat.rendering.code import in_pieces
from chat.rendering.highlight import MAX_LIVE_CODE, highlight
from chat.rendering.markdown import MAX_FORMULAS, Feature, Markdown
from chat.rendering.maths import formula_html, formula_source
from chat.rendering.sanitize import sanitize

Op = list[Any]

CPU_SECONDS = 1
MOST_ASKED = 20  # At one time.
MAX_MATHML = 100_000  # Characters in one block.


class LiveMarkdown(Markdown):
    is_whole = False

    def __init__(self, citations: Sequence[str]) -> None:
        super().__init__(citations, Feature.MARKDOWN)
        self.part = 0  # The position of the part that is being rendered.
        self.wants_colours = True  # They come when the reply ends in any case.
        self.answers: list[Op] = []  # All that the worker has sent so far.
        self._questions: list[tuple[int, str, str | None]] = []  # A part, a source, its language.
        self._asked: set[tuple[int, str]] = set()
        self._future: Future[list[Op]] | None = None
        self._has_failed = False
        self._typeset: dict[str, str] = {}
        self._mathml = 0
        self._is_open = False

    @property
    def is_waiting(self) -> bool:
        return self._future is not None

    def render(self, text: str, *, answer: bool = False) -> str:
        self._mathml = 0
        return super().render(text)

    def render_open(self, text: str) -> str:
        """Renders a block that will be rendered again, and so is not worth colouring."""
        self._is_open = True
        html = self.render(text)
        self._is_open = False
        return html

    def colour_later(self, code: str, language: str) -> None:
        if self.wants_colours and language and len(code) <= MAX_LIVE_CODE:
            self._questions.append((self.part, code, language))

    def poll(self) -> list[Op]:
        """Returns what the worker has finished, and gives it what has come up since."""
        ops: list[Op] = []
        if self._future and self._future.done():
            self._has_failed = self._future.exception() is not None
            ops, self._future = [] if self._has_failed else self._future.result(), None
            self.answers += ops
            self._typeset |= {op[2]: op[3] for op in ops if op[0] == "formula"}
        if self._has_failed:
            self._questions.clear()
        if self._questions and not self._future:
            asked, self._questions = self._questions[:MOST_ASKED], self._questions[MOST_ASKED:]
            # All running replies share one queue, so they never take more than one child.
            run = partial(worker.run, seconds=CPU_SECONDS)
            self._future = worker.submit(LiveMarkdown, run, _answer, asked)
        return ops

    def _colour(self, code: str, language: str) -> None:
        if not self._is_open:
            self.colour_later(code, language)

    def _formula(self, source: str) -> str:
        if html := self._typeset.get(source):
            self._mathml += len(html)
            return html if self._mathml <= MAX_MATHML else formula_source(source)
        if (self.part, source) not in self._asked and len(self._asked) < MAX_FORMULAS:
            self._asked.add((self.part, source))
            self._questions.append((self.part, source, None))
        return formula_source(source, is_pending=True)

    def _is_formula(self, code: str, language: str) -> bool:
        return not self._is_open and super()._is_formula(code, language)


def _answer(questions: list[tuple[int, str, str | None]]) -> list[Op]:
    ops: list[Op] = []
    for part, source, language in questions:
        if language is None:
            html = formula_html(source) or formula_source(source)
            ops.append(["formula", part, source, sanitize(html)])
        elif coloured := highlight(source, language):
            ops.append(["colours", part, in_pieces(coloured)])
    return ops
