"""What came in, what was left out, and why."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Self
from uuid import UUID

from chat.phrases import counted, printable

MOST_REASONS = 50
MOST_NAMES = 20
MOST_LINKS = 30


@dataclass
class Omission:
    count: int = 0
    names: list[str] = field(default_factory=list)


@dataclass
class Report:
    added: int = 0
    extended: int = 0
    unchanged: int = 0
    messages: int = 0
    files: int = 0
    projects: int = 0
    saved_prompts: int = 0
    tools: list[str] = field(default_factory=list)
    first_ids: list[str] = field(default_factory=list)  # Of conversations, for the page to link to.
    omissions: dict[str, Omission] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        report = cls(**data)
        report.omissions = {
            why: Omission(**what) for why, what in data.get("omissions", {}).items()
        }
        return report

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def leave_out(self, reason: str, name: str = "", count: int = 1) -> None:
        reason = printable(reason)
        if reason not in self.omissions and len(self.omissions) >= MOST_REASONS:
            reason = "For other reasons"
        omission = self.omissions.setdefault(reason, Omission())
        omission.count += count
        if name and len(omission.names) < MOST_NAMES:
            omission.names.append(printable(name, 100))

    def add_link(self, conversation_id: UUID) -> None:
        if len(self.first_ids) < MOST_LINKS:
            self.first_ids.append(str(conversation_id))

    @property
    def conversations(self) -> int:
        return self.added + self.extended + self.unchanged

    def came_in(self) -> list[str]:
        amounts = [
            (self.added, "new conversation"),
            (self.messages, "message"),
            (self.files, "file"),
            (self.projects, "project"),
            (self.saved_prompts, "saved prompt"),
        ]
        new = [counted(number, noun) for number, noun in amounts if number]
        source = f" from {_listed(self.tools)}" if self.tools else ""
        lines = [f"Imported {_listed(new)}{source}." if new else "Nothing new came in."]
        if self.extended:
            lines.append(f"Brought up to date: {counted(self.extended, 'conversation')}.")
        if self.unchanged:
            lines.append(f"Already here: {counted(self.unchanged, 'conversation')}.")
        return lines

    def left_out(self) -> list[str]:
        lines = []
        for reason, omission in self.omissions.items():
            names = ", ".join(omission.names)
            if omission.count > len(omission.names) > 0:
                names += f" and {omission.count - len(omission.names):,} more"
            if names or omission.count > 1 or not reason.endswith("."):
                reason = f"{reason.removesuffix('.')} ({omission.count:,})"
            lines.append(f"{reason}: {names}" if names else reason)
        return lines


def _listed(phrases: Iterable[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last
