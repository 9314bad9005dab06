"""Everything in a reply that is neither text nor thinking, folded to a line each."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from chat.rendering.artifact_cards import card_html
from chat.rendering.markdown import Markdown
from chat.rendering.parts import PROSE, is_call, is_result
from chat.rendering.untrusted import (
    Block,
    as_dict,
    as_list,
    as_text,
    shorten,
    titled_link,
    web_address,
)

MAX_OUTPUT = 10_000
MAX_ITEMS = 100
MAX_DEPTH = 8
MAX_VALUES = 1000

# What a tool is doing, what it has done, and which of its inputs says to what.
_TOOLS = {
    "web_search": ("Searching for", "Searched for", "query"),
    "web_fetch": ("Reading", "Read", "url"),
    "bash_code_execution": ("Running", "Ran", "command"),
    "code_execution": ("Running", "Ran", "code"),
    "text_editor_code_execution": ("Editing", "Edited", "path"),
}
_EDITOR = {"view": ("Viewing", "Viewed", "path"), "create": ("Writing", "Wrote", "path")}
_BEFORE_INPUT = {"web_search": "Searching", "web_fetch": "Opening a page"}
_ERRORS = {
    "execution_time_exceeded": "It ran out of time.",
    "invalid_tool_input": "The tool did not accept its input.",
    "max_uses_exceeded": "The tool was used as often as one reply allows.",
    "query_too_long": "The query was too long.",
    "too_many_requests": "The tool had too many requests.",
    "unavailable": "The tool was not available.",
    "unsupported_content_type": "The tool cannot read this kind of file.",
    "url_not_accessible": "The page could not be reached.",
    "url_not_allowed": "This address is not allowed.",
    "url_not_in_prior_context": "Only addresses already in the conversation can be opened.",
}
_PRIVATE_KEY = re.compile(
    r"signature|^encrypted|^data$|^container$|(?:file|container)_?ids?$", re.I
)
# Their input is private too, also in a call that failed or never ran.
_PRIVATE_TOOLS = (
    "search_chats",
    "read_chat",
    "update_memory",
    "search_files",
    "read_file",
    "list_files",
)
_OWN_ADDRESS = re.compile(r"/\w[\w/?=&#%+.-]{0,2000}")
_PRIVATE_ID = re.compile(r"\b(?:file|container)_(?=[a-z]*[0-9A-Z])[0-9A-Za-z]{16,}")


@dataclass(frozen=True)
class FileLink:
    name: str
    url: str
    is_image: bool


def step_html(
    blocks: Sequence[object], markdown: Markdown, files: Mapping[str, FileLink] | None
) -> str:
    """A step from its one or two blocks. `files` is None while the reply is running."""
    first, last = as_dict(blocks[0]), as_dict(blocks[-1])
    running = files is None
    answer = last if is_result(last) else {}
    if card := card_html(first, answer, running=running, interactive=markdown.interactive):
        return card
    if is_call(first) or is_result(first):
        call, result = (first if is_call(first) else {}), (last if is_result(last) else {})
        is_private = (
            as_dict(result.get("shown")).get("private") or call.get("name") in _PRIVATE_TOOLS
        )
        if is_private and not markdown.interactive:
            return f'<div class="step">{_fold(_label(result), "", "", outcome="not shown")}</div>'
        html = _tool(call, result, running=running and not result)
        if files is not None:
            html += _files(result, files)
    elif first.get("type") == "fallback":
        html = _fallback(first)
    elif first.get("type") == "compaction":
        summary = markdown.render(as_text(first.get("content"))[: MAX_OUTPUT if running else None])
        if running and not summary:
            html = _fold("Summarising earlier messages…", "", "", " data-running")
        else:
            html = _fold("Summarised earlier messages", "", summary and PROSE.format(summary))
    elif first.get("type") == "mcp_tool_listing":
        html = _fold("Listed the connected tools", "", _data("", first))
    else:
        kind = shorten(as_text(first.get("type")), 60).replace("_", " ")
        html = _fold("Other content", kind, _data("", blocks[0]))
    return f'<div class="step">{html}</div>'


def _fold(label: str, subject: str, detail: str, state: str = "", outcome: str = "") -> str:
    line = f"<span>{escape(label)}</span>"
    if subject:
        line += f' <bdi class="step-subject">{escape(shorten(_hide_ids(subject), 160))}</bdi>'
    if outcome:
        line += f' <span class="step-outcome">{outcome}</span>'
    if not detail:
        return f"<p{state}>{line}</p>"
    return (
        f'<details{state}><summary>{line}</summary><div class="step-detail">{detail}</div>'
        "</details>"
    )


def _fallback(block: Block) -> str:
    before, after = (
        shorten(as_text(as_dict(block.get(side)).get("model")), 80) for side in ("from", "to")
    )
    return _fold(f"{before or 'One model'} declined, so {after or 'another'} took over", "", "")


def _tool(call: Block, result: Block, *, running: bool) -> str:
    name, given = as_text(call.get("name")), as_dict(call.get("input"))
    if call.get("type") == "server_tool_use" and name in _TOOLS:
        doing, done, key = _TOOLS[name]
        if key == "path":
            doing, done, key = _EDITOR.get(as_text(given.get("command")), _TOOLS[name])
        subject, detail = as_text(given.get(key)), _known_input(key, given)
        if subject and key == "code":
            subject = "Python code"
        elif not subject:
            doing, done = _BEFORE_INPUT.get(name, "Writing code"), "Used"
            subject = "" if running else name.replace("_", " ")
    else:
        doing, done = "Using", "Used"
        parts = (as_text(call.get("server_name")), *name.split("__", 1))  # An MCP server's first.
        subject = " · ".join(filter(None, parts)) or "a tool"
        detail = _data("Input", call["input"]) if call.get("input") else ""
    if running:
        return _fold(doing if subject else f"{doing}…", subject, detail, " data-running")
    if not result and call.get("type") == "tool_use":  # It may be waiting for approval.
        return _fold("Asked to use", subject, detail)
    if not result:
        return _fold(doing if done != "Used" else "Called", subject, detail, outcome="no result")
    content = result.get("content")
    detail += _output(content)
    if shown := as_dict(result.get("shown")):
        return _own_tool(result, shown, subject, detail)
    if result.get("is_error") or any(map(as_dict(content).get, ("error_code", "return_code"))):
        label = done if done in ("Used", "Ran") else doing
        return _fold(label, subject, detail, " data-failed", "failed")
    outcome = ""
    if result.get("type") == "web_search_tool_result":
        count = len(as_list(content))
        outcome = f"{count} result{'' if count == 1 else 's'}"
    return _fold(done, subject, detail, outcome=outcome)


def _own_tool(result: Block, shown: Block, name: str, detail: str) -> str:
    """Draw a call that Threadmend answered, as its tool wished. See `tools.tool.Shown`."""
    is_error = bool(result.get("is_error"))
    outcome = escape(shorten(as_text(shown.get("outcome")), 80)) or "failed" * is_error
    subject = as_text(shown.get("subject")) if "label" in shown else name
    label = "Called" if is_error and "label" not in shown else _label(result)
    html = _fold(label, subject, detail, " data-failed" * is_error, outcome)
    if links := "".join(map(_link, as_list(shown.get("links"))[:MAX_ITEMS])):
        html += f'<ul class="results">{links}</ul>'
    if isinstance(left_out := shown.get("left_out"), int):
        words = f"This result was too long, so Claude did not get {left_out:,} of its characters."
        html += f'<p class="step-label" role="note">{words}</p>'
    return html


def _label(result: Block) -> str:
    return shorten(as_text(as_dict(result.get("shown")).get("label")), 80) or "Used"


def _link(value: object) -> str:
    title, url = (as_text(as_dict(value).get(name)) for name in ("title", "url"))
    if _OWN_ADDRESS.fullmatch(url):
        return f'<li><a href="{escape(url)}" dir="auto">{escape(shorten(title, 200))}</a></li>'
    return f"<li>{titled_link(shorten(title, 200), web_address(url))}</li>"


def _known_input(key: str, given: Block) -> str:
    labels = {"file_text": "Content", "old_str": "Before", "new_str": "After"}
    if key != "path":
        labels = {key: "Address" if key == "url" else key.capitalize()}
    return "".join(_text(label, as_text(given.get(field))) for field, label in labels.items())


def _output(content: object) -> str:
    if isinstance(content, str):
        return _text("Result", as_text(content))
    if isinstance(content, list):
        return _output_list(content)
    result = as_dict(content)
    kind = as_text(result.get("type"))
    if code := shorten(as_text(result.get("error_code")), 80):
        reason = _ERRORS.get(code, f"The tool reported “{code}”.")
        return f"<p>{escape(reason)}</p>" + _text("Error", as_text(result.get("error_message")))
    if kind == "web_fetch_result":
        document = as_dict(result.get("content"))
        source = as_dict(document.get("source"))
        title = shorten(as_text(document.get("title")), 200)
        # The page's text is in a field named `data`, and no such field goes to the browser.
        size = len(as_text(source.get("data"))) if source.get("type") == "text" else 0
        read = f'<p class="step-label">{size:,} characters read</p>' if size else ""
        return f"<p>{titled_link(title, web_address(result.get('url')))}</p>{read}"
    if kind.endswith("code_execution_result"):
        return _run_output(result)
    if kind.startswith("text_editor_code_execution"):
        is_text = result.get("file_type", "text") == "text"
        return _text("Content", as_text(result.get("content"))) if is_text else ""
    return "" if content is None else _data("Result", content)


def _run_output(result: Block) -> str:
    html = _text("Output", as_text(result.get("stdout")))
    html += _text("Errors", as_text(result.get("stderr")))
    if result.get("encrypted_stdout"):
        html += "<p>The output is encrypted, so it can’t be shown.</p>"
    if isinstance(status := result.get("return_code"), int) and 0 < abs(status) < 2**32:
        html += f'<p class="step-label">Exit status {status}</p>'
    return html


def _output_list(items: list[object]) -> str:
    links, texts, others = [], [], []
    for item in items[:MAX_ITEMS]:
        block = as_dict(item)
        if block.get("type") == "web_search_result":
            title = shorten(as_text(block.get("title")), 200)
            links.append(f"<li>{titled_link(title, web_address(block.get('url')))}</li>")
        elif block.get("type") == "text":
            texts.append(as_text(block.get("text")))
        elif block.get("type") == "search_result":
            passages = [as_dict(each).get("text") for each in as_list(block.get("content"))]
            texts += map(as_text, [block.get("title"), *passages])
        elif block.get("type") == "tool_reference":
            texts.append(as_text(block.get("tool_name")))
        elif block.get("type") == "image":  # One that was kept shows below its step.
            texts.append("(An image)")
        else:
            others.append(item)
    html = f'<ul class="results">{"".join(links)}</ul>' if links else ""
    html += _text("Result", "\n".join(texts)) + (_data("Result", others) if others else "")
    if len(items) > MAX_ITEMS:
        html += f'<p class="step-label">{len(items) - MAX_ITEMS:,} more items are not shown</p>'
    return html


def _text(label: str, text: str) -> str:
    if not text or text.isspace():
        return ""
    html = f'<p class="step-label">{label}</p>' if label else ""
    html += f'<pre tabindex="0"><code>{escape(_hide_ids(text[:MAX_OUTPUT]))}</code></pre>'
    if len(text) > MAX_OUTPUT:
        html += f'<p class="step-label">{len(text) - MAX_OUTPUT:,} more characters not shown</p>'
    return html


def _data(label: str, value: object) -> str:
    public = _public(value, MAX_DEPTH, iter(range(MAX_VALUES, 0, -1)))
    return _text(label, json.dumps(public, indent=2, ensure_ascii=False))


def _public(value: object, depth: int, allowance: Iterator[int]) -> object:
    """A bounded copy without signatures, payloads, and the ids that open files and containers."""
    if not depth or not next(allowance, 0):
        return "…"
    if isinstance(value, dict):
        private_id = value.get("type") in ("file", "container")
        return {
            as_text(key): _public(item, depth - 1, allowance)
            for key, item in list(value.items())[:MAX_ITEMS]
            if not _PRIVATE_KEY.search(as_text(key)) and not (private_id and key == "id")
        }
    if isinstance(value, list):
        items = [_public(item, depth - 1, allowance) for item in value[:MAX_ITEMS]]
        return items + ["…"] * (len(value) > MAX_ITEMS)
    if value is None or isinstance(value, int | float):
        return value
    return as_text(value)


def _hide_ids(text: str) -> str:
    return _PRIVATE_ID.sub("…", text)


def _files(result: Block, files: Mapping[str, FileLink]) -> str:
    outputs = as_list(as_dict(result.get("content")).get("content"))
    made = [as_dict(output).get("file_id") for output in outputs]
    ids = filter(None, map(as_text, made + as_list(as_dict(result.get("shown")).get("files"))))
    html = "".join(_file(files.get(file_id)) for file_id in dict.fromkeys(ids))
    return f'<div class="made-files">{html}</div>' if html else ""


def _file(file: FileLink | None) -> str:
    if file is None:
        return '<span class="made-file">A file made here is not available</span>'
    name, url = escape(as_text(file.name)), escape(as_text(file.url))
    link = f'<a class="made-file" href="{url}" download="{name}" dir="auto">{name}</a>'
    if file.is_image:
        return f'<figure><img src="{url}" alt="Generated image {name}">{link}</figure>'
    return link
