"""Documents that a reply made in a tool call, as fenced blocks: artifacts, files and canvases.

An update holds only the change, so it is replayed. One that cannot be stays a tool call.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePosixPath

from chat.claude.blocks import Block, text_block
from chat.imports.limits import MB
from chat.imports.parsed import Node
from chat.imports.readers.markup import caption, fenced
from chat.json_fields import Json, record, records, text

# A small update repeats the whole artifact. Past this, a conversation's updates stay tool calls.
MOST_REPLAYED = 50 * MB
MOST_ARTIFACTS = 500
SHOWN_FILES = "/mnt/user-data/outputs/"  # What claude.ai writes elsewhere, it writes for itself.
WHOLE_CANVAS = (".*", "(?s).*", r"[\s\S]*")  # No other pattern from a file is ever run.
LANGUAGES = {
    "document": "markdown",
    "text/html": "html",
    "text/markdown": "markdown",
    "image/svg+xml": "svg",
    "application/vnd.ant.mermaid": "mermaid",
    "application/vnd.ant.react": "jsx",
}


@dataclass(frozen=True)
class Artifact:
    title: str = ""
    language: str = ""
    content: str = ""

    def with_fields(self, fields: Json) -> "Artifact":
        language = text(fields.get("language")) or LANGUAGES.get(text(fields.get("type")))
        content = text(fields.get("content")) or self.content
        return Artifact(text(fields.get("title")) or self.title, language or self.language, content)

    def markdown(self) -> str:
        return "\n\n" + caption(self.title) + fenced(self.content, self.language)


def replay_artifacts(messages: list[Node]) -> None:
    """Replays the edits of artifacts along each branch, and shows each reply's last versions."""
    after: dict[Node | None, dict[str, Artifact]] = {None: {}}
    allowance = MOST_REPLAYED
    for message in messages:
        artifacts = after[message.parent]
        last_calls: dict[str, tuple[int, Artifact]] = {}
        for call, following in pairwise([*message.blocks, {}]):
            if call["type"] != "tool_use" or following.get("is_error"):
                continue
            if call.get("name") == "bash_tool":
                artifacts = _untouched_by(text(record(call, "input").get("command")), artifacts)
            name, change = _change_in(call)
            changed = _apply(artifacts.get(name), change)
            if changed and allowance > 0 and len(artifacts) <= MOST_ARTIFACTS:
                allowance -= len(changed.content)
                artifacts = artifacts | {name: changed}
                last_calls[name] = id(call), changed
        after[message] = artifacts
        if last_calls:
            message.blocks = _with_artifacts(message.blocks, dict(last_calls.values()))


def _change_in(call: Block) -> tuple[str, Json]:
    """Which document a call changes, and how, in the terms of claude.ai's `artifacts` tool."""
    given = record(call, "input")
    path = text(given.get("path"))
    match call.get("name"):
        case "artifacts":
            return text(given.get("id")), given
        case "create_file" if path.startswith(SHOWN_FILES):
            file = PurePosixPath(path)
            about = {"title": file.name, "language": file.suffix[1:]}
            return path, about | {"content": given.get("file_text")}
        case "str_replace" if path:
            return path, given | {"command": "update"}
        case "canmore.create_textdoc":
            language = text(given.get("type")).partition("code/")[2]
            return text(call.get("id")), given | {"title": given.get("name"), "language": language}
        case "canmore.update_textdoc":  # It does not say which canvas, so only a rewrite is shown.
            updates = records(given.get("updates"))
            if len(updates) == 1 and updates[0].get("pattern") in WHOLE_CANVAS:
                return text(call.get("id")), {"content": updates[0].get("replacement")}
    return "", {}


def _untouched_by(command: str, artifacts: dict[str, Artifact]) -> dict[str, Artifact]:
    """Forgets the content of any file that a command names, since it may have changed it."""
    return {
        name: artifact
        for name, artifact in artifacts.items()
        if not (name.startswith(SHOWN_FILES) and artifact.title in command)
    }


def _apply(artifact: Artifact | None, change: Json) -> Artifact | None:
    if change.get("command") != "update":
        return (artifact or Artifact()).with_fields(change) if text(change.get("content")) else None
    old, new = text(change.get("old_str")), text(change.get("new_str"))
    if artifact and old and old in artifact.content:
        return replace(artifact, content=artifact.content.replace(old, new, 1))
    return None


def _with_artifacts(blocks: list[Block], shown: dict[int, Artifact]) -> list[Block]:
    kept = []
    for before, block in zip([None, *blocks], blocks, strict=False):
        if id(block) in shown:
            kept.append(text_block(shown[id(block)].markdown()))
        elif not (block["type"] == "tool_result" and id(before) in shown):
            kept.append(block)
    return kept
