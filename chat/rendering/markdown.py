"""Markdown to safe HTML: lift out formulas, parse, dress the result, and sanitise last.

Formulas and citations cross the parser as marks. A mark begins with `<`, which ends a bare
address and counts as punctuation beside `**`, and is no tag, so the parser leaves it alone.
"""

import re
from collections.abc import Sequence
from hashlib import blake2s
from html import escape, unescape

from django.utils.safestring import SafeString

from chat.rendering.code import Artifact, as_artifact, code_block
from chat.rendering.diagrams import diagram_image
from chat.rendering.highlight import highlight, is_quick
from chat.rendering.maths import formula_html, formula_source, replace_formulas
from chat.rendering.parser import parse
from chat.rendering.pieces import group_blocks, split_tables
from chat.rendering.sanitize import LINK_PREFIXES, sanitize
from chat.rendering.untrusted import MARK, as_text

# Past one of these in a reply, further code stays plain, and formulas and diagrams stay source.
MAX_HIGHLIGHTED = 200_000
MAX_FORMULAS = 2000
MAX_LIVE_FORMULAS = 200  # In one block.
MAX_DIAGRAMS = 12

PARAGRAPH = '<p dir="auto">'
PLAIN = '<p class="plain" dir="auto">{}</p>'
CITATION_MARK = re.compile(rf"<{MARK}c\d+{MARK}>")
_MARK = rf"&lt;{MARK}(?P<kind>[fc])(?P<value>[0-9a-f]+){MARK}&gt;"
_MARKS = re.compile(_MARK)
_TO_DRESS = re.compile(
    r'<pre><code(?: class="language-(?P<language>[^"]*)")?[^>]*>(?P<code>[^<]*)</code></pre>'
    rf"|<code>(?P<span>[^<{MARK}]*+{MARK}[^<]*)</code>"
    r'|<a href="(?P<href>[^"]*)"(?P<rest>[^>]*)>(?P<label>.*?)</a>'
    r'|<img src="(?P<src>[^"]*)" alt="(?P<alt>[^"]*)"[^>]*>'
    rf"|{_MARK}",
    re.DOTALL,
)
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_REWRITES = (
    # A list or quotation takes its direction from the first text that has none of its own.
    ("<p>", PARAGRAPH),
    (f"<li>{PARAGRAPH}", "<li><p>"),
    (f"<blockquote>{PARAGRAPH}", "<blockquote><p>"),
    ("<table", '<div class="table" tabindex="0" role="group" aria-label="Table"><table'),
    ("</table>", "</table></div>"),
    *((f"<{tag}", f'<{tag} dir="auto"') for tag in ("blockquote", "ol", "table", "ul")),
    *((f"<h{level}>", f'<h{level} dir="auto">') for level in range(1, 7)),
    ('checkbox" checked="" disabled=""', 'checkbox" checked disabled aria-label="Done"'),
    ('checkbox" disabled=""', 'checkbox" disabled aria-label="Not done"'),
)


def render_markdown(text: str) -> SafeString:
    return SafeString(Markdown().render(as_text(text)))


def find_artifacts(text: str) -> list[Artifact]:
    blocks = _TO_DRESS.finditer(_parse(text, footnotes=True) or "")
    found = (as_artifact(*_code_and_language(b)) for b in blocks if b.lastgroup == "code")
    return [artifact for artifact in found if artifact]


def citation_mark(index: int) -> str:
    return f"<{MARK}c{index}{MARK}>"


def _formula_mark(source: str) -> str:
    citations = "".join(CITATION_MARK.findall(source))
    return f"<{MARK}f{CITATION_MARK.sub('', source).encode().hex()}{MARK}>{citations}"


class Markdown:
    """Renders the texts of one reply, which share its limits, citations and artifacts.

    `live` leaves out slow work and what needs the whole text. `settled` is false for a block that
    will be rendered again, and so is not worth colouring.
    """

    def __init__(
        self,
        citations: Sequence[str] = (),
        *,
        interactive: bool = True,
        live: bool = False,
        key: str = "",
    ) -> None:
        self._citations = citations
        self._interactive = interactive
        self._live = live
        self._key = key
        self.colours = True
        self._highlighted = self._formulas = self._diagrams = self._artifacts = 0
        self._answer = self._settled = True
        self._anchor = ""

    def render(self, text: str, *, answer: bool = False, settled: bool = True) -> str:
        """HTML for text that has passed `as_text`. Only an `answer` holds artifacts."""
        self._answer, self._settled = answer, settled
        if self._live:
            self._formulas = 0
        html = _parse(text, footnotes=not self._live)  # A footnote needs the whole text.
        if html is None:
            return PLAIN.format(_unmark(escape(text)))
        if "data-footnote" in html:
            self._anchor = blake2s((self._key + text).encode(), digest_size=5).hexdigest()
            html = html.replace('<li id="fn-', f'<li id="fn-{self._anchor}-')
        html = split_tables(html)
        for old, new in _REWRITES:
            html = html.replace(old, new)
        html = _TO_DRESS.sub(self._dress, html)
        return sanitize(html if self._live else group_blocks(html))

    def _dress(self, found: re.Match[str]) -> str:
        match found.lastgroup:
            case "code":
                return self._code(*_code_and_language(found))
            case "span":
                return _unmark(found[0])
            case "label":
                return self._link(found["href"], _unmark(found["rest"]), found["label"])
            case "alt":
                return self._link(found["src"], ' class="image-link"', found["alt"] or "Image")
        return self._mark(found)

    def _link(self, address: str, attributes: str, label: str) -> str:
        if "data-footnote" in attributes and "title=" not in attributes:
            link = f'<a href="{address}"{attributes}>'
            return re.sub(r'("#?fn(?:ref)?-)', rf"\g<1>{self._anchor}-", link) + f"{label}</a>"
        label = _IMAGE.sub(lambda image: image[2] or "Image", label)
        label = _TO_DRESS.sub(self._dress, label) or address
        if address.lower().startswith(LINK_PREFIXES):
            return f'<a href="{address}"{attributes} target="_blank">{label}</a>'
        return f'<span title="{address}">{label}</span>' if address else label

    def _mark(self, mark: re.Match[str]) -> str:
        if mark["kind"] == "c":
            return self._citations[int(mark["value"])]
        return self._formula(bytes.fromhex(mark["value"]).decode())

    def _formula(self, source: str) -> str:
        self._formulas += 1
        limit = MAX_LIVE_FORMULAS if self._live else MAX_FORMULAS
        return formula_html(source) if self._formulas <= limit else formula_source(source)

    def _code(self, code: str, language: str) -> str:
        if language == "math" and self._settled:
            return f"<p>{self._formula(f'$${code}$$')}</p>"
        number = None
        if self._answer and not self._live and as_artifact(code, language):
            number = self._artifacts
            self._artifacts += 1
        html = self._colour(code, language) or escape(code, quote=False)
        block = code_block(html, language, buttons=self._interactive, artifact=number)
        if language == "mermaid" and (image := self._diagram(code)):
            return (
                '<div class="diagram"><div class="diagram-image" tabindex="0" role="group" '
                f'aria-label="Diagram">{image}</div>'
                f"<details><summary>Diagram source</summary>{block}</details></div>"
            )
        return block

    def _colour(self, code: str, language: str) -> str | None:
        if not (language and self.colours) or self._highlighted + len(code) > MAX_HIGHLIGHTED:
            return None
        if self._live and not (self._settled and is_quick(code, language)):
            return None
        self._highlighted += len(code)
        return highlight(code, language)

    def _diagram(self, source: str) -> str | None:
        self._diagrams += 1
        return None if self._live or self._diagrams > MAX_DIAGRAMS else diagram_image(source)


def _parse(text: str, *, footnotes: bool) -> str | None:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return parse(replace_formulas(text, _formula_mark), footnotes=footnotes)


def _code_and_language(block: re.Match[str]) -> tuple[str, str]:
    language = unescape(_unmark(block["language"] or ""))
    return unescape(_unmark(block["code"])), language.lower()[:30]


def _unmark(html: str) -> str:
    """Where only text may stand, a formula is its source again and a citation is left out."""
    if MARK not in html:
        return html
    return _MARKS.sub(
        lambda mark: escape(bytes.fromhex(mark["value"]).decode()) if mark["kind"] == "f" else "",
        html,
    )
