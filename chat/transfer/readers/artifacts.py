"""claude.ai's artifacts as fenced blocks. An update holds only the change, so it is replayed."""

import re
from dataclasses import dataclass, replace

from chat.claude.blocks import Block, text_block
from chat.transfer.limits import MB
from chat.transfer.readers.markup import fenced
from chat.transfer.threads import Node
from chat.transfer.values import Json, text

# A small update repeats the whole artifact. Past this, a conversation's updates stay tool calls.
MOST_REPLAYED = 50 * MB
MOST_ARTIFACTS = 500
LANGUAGES = {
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
        title = re.sub(r"[\\`*_\[\]<>$]", r"\\\g<0>", " ".join(self.title.split()))
        return "\n\n" + (f"**{title}**\n\n" if title else "") + fenced(self.content, self.language)


def replay_artifacts(messages: list[Node]) -> None:
    """Each branch has its own versions. A reply shows the last one that it made of each."""
    after: dict[Node | None, dict[str, Artifact]] = {None: {}}
    allowance = MOST_REPLAYED
    for message in messages:
        artifacts = after[message.parent]
        last_calls: dict[str, Block] = {}
        for call in filter(_is_artifact_call, message.blocks):
            name = text(call["input"].get("id"))
            changed = _apply(artifacts.get(name), call["input"])
            if changed and allowance > 0 and len(artifacts) <= MOST_ARTIFACTS:
                allowance -= len(changed.content)
                artifacts = artifacts | {name: changed}
                last_calls[name] = call
        after[message] = artifacts
        if last_calls:
            shown = {id(call): artifacts[name] for name, call in last_calls.items()}
            message.blocks = _with_artifacts(message.blocks, shown)


def _is_artifact_call(block: Block) -> bool:
    return (block["type"], block.get("name")) == ("tool_use", "artifacts")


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
