"""A finished reply: as HTML, as Markdown, and the artifacts in it."""

from collections.abc import Callable, Mapping, Sequence

from django.utils.safestring import SafeString

from chat.rendering.citations import Citations, attach
from chat.rendering.code import Artifact
from chat.rendering.markdown import Markdown, citation_mark, find_artifacts
from chat.rendering.parts import PROSE, Outline, Part, thinking_html
from chat.rendering.steps import FileLink, step_html
from chat.rendering.untrusted import Block, as_text

__all__ = ["VERSION", "Artifact", "FileLink", "artifacts", "render_body", "reply_markdown"]

# Finished HTML is cached under this number: raise it whenever the output changes.
VERSION = 5


def render_body(
    blocks: Sequence[Block],
    *,
    files: Mapping[str, FileLink] = {},
    thinking: bool = True,
    interactive: bool = True,
    key: str = "",
) -> SafeString:
    """The children of a reply's `<div class="body">`. This can be slow: call it in a thread.

    `files` maps the ids of generated files to our copies. `interactive=False` leaves out buttons
    that need script. `key`, a message's id say, keeps the footnotes of identical replies apart.
    """
    citations = Citations()
    markdown = Markdown(citations.html, interactive=interactive, key=key)
    html = []
    for part in _parts(blocks):
        own = [blocks[index] for index in part.blocks]
        if part.kind == "text":
            html.append(PROSE.format(markdown.render(_marked_text(own, citations), answer=True)))
        elif part.kind == "step":
            html.append(step_html(own, markdown, files))
        elif thinking:
            html.append(thinking_html(own[0], markdown.render(as_text(own[0].get("thinking")))))
    return SafeString("".join(html) + citations.source_list())


def reply_markdown(blocks: Sequence[Block]) -> str:
    """The answer alone, with `[1]` after cited passages and the sources at the end."""
    citations = Citations()

    def numbers(block: Block) -> str:
        return "".join(f" [{number}]" for number in citations.numbers(block))

    texts = [_join(run, numbers).strip("\n").rstrip() for run in _text_runs(blocks)]
    return "\n\n".join(filter(None, [*texts, citations.source_list_markdown()]))


def artifacts(blocks: Sequence[Block]) -> list[Artifact]:
    """The reply's HTML and SVG blocks. Item n belongs to the button with `data-artifact="n"`."""
    citations = Citations()
    texts = (_marked_text(run, citations) for run in _text_runs(blocks))
    return [artifact for text in texts for artifact in find_artifacts(text)]


def _parts(blocks: Sequence[Block]) -> list[Part]:
    outline = Outline()
    for block in blocks:
        outline.add(block)
    return outline.parts


def _text_runs(blocks: Sequence[Block]) -> list[list[Block]]:
    return [[blocks[i] for i in part.blocks] for part in _parts(blocks) if part.kind == "text"]


def _marked_text(run: list[Block], citations: Citations) -> str:
    return _join(run, lambda block: "".join(map(citation_mark, citations.add(block))))


def _join(run: list[Block], marks: Callable[[Block], str]) -> str:
    return "".join(attach(as_text(block.get("text")), marks(block)) for block in run)
