"""An import from start to end: whose chats the files hold, then each record in turn."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TypeVar

from django.db import IntegrityError

from chat import events
from chat.claude.transcripts.formats import is_line, is_message
from chat.imports.accounts import Account, pick_account
from chat.imports.files import FileKeeper
from chat.imports.json_stream import Damage
from chat.imports.limits import MOST_STRANGE_RECORDS
from chat.imports.parsed import Item, files_of
from chat.imports.readers import chatgpt, chatgpt_library, claude_ai, claude_code, messages_api
from chat.imports.readers.formats import CHATGPT, NAMES, Format, format_of, title_of
from chat.imports.report import Report
from chat.imports.sources import IGNORED_FOLDERS, Member, Source, open_source
from chat.imports.writer import Writer
from chat.json_fields import Json, record
from chat.phrases import printable
from chat.refusal import Refusal

logger = logging.getLogger(__name__)
T = TypeVar("T")

FAULTS_TOLD = 3


def import_files(
    owner_id: int,
    paths: Iterable[Path],
    *,
    account: str = "",
    on_written: Callable[[str], None] = lambda path: None,
    on_progress: Callable[[float, Report], None] = lambda share, report: None,
) -> Report:
    """Raises `Refusal` when nothing in the files can be imported, and reports anything less."""
    with open_source(paths) as source:
        run = _Import(owner_id, source, on_written, on_progress)
        try:
            run.read_all(pick_account(run.members, account))
        except IntegrityError:
            raise Refusal(
                "Another import, or a deletion, changed the same conversations at the same time. "
                "Import the file again to get the rest."
            ) from None
        finally:
            events.list_changed(owner_id)
    return run.report


class _Import:
    def __init__(
        self,
        owner_id: int,
        source: Source,
        on_written: Callable[[str], None],
        on_progress: Callable[[float, Report], None],
    ) -> None:
        self.report = Report()
        self.writer = Writer(
            FileKeeper(owner_id, source.assets, self.report), self.report, on_written
        )
        for reason, count in source.ignored.items():
            self.report.leave_out(reason, count=count)
        self.on_progress = on_progress
        listings = [m for m in source.members if m.base_name == chatgpt_library.FILE_NAME]
        self.library = chatgpt_library.Library(entry for m in listings for entry, _ in m.records())
        self.members = [
            m for m in source.members if m not in listings and (m.is_loose or m.may_be_json)
        ]
        self.unclaimed = dict(source.assets)
        self.total = sum(member.size for member in self.members) or 1
        self.done = 0
        self.understood = 0
        self.faults: list[str] = []

    def read_all(self, account: Account | None) -> None:
        for member in self.members:
            self._read(member, account)
            self.done += member.size
        self.writer.finish()
        for asset in self.unclaimed.values():
            self.report.leave_out("Files that no conversation refers to", asset.base_name)
        if not self.understood or (
            self.faults
            and not (self.report.conversations or self.writer.projects or self.writer.memories)
        ):
            nothing = f"No conversations were found. Threadmend reads the exports of {NAMES}."
            raise Refusal(" ".join([*self.faults, *([] if self.understood else [nothing])]))

    def _read(self, member: Member, account: Account | None) -> None:
        name, session, messages = member.base_name, claude_code.Session(), []
        titles: list[str] = []  # Of records that may be conversations which lost their messages.
        known = strange = damaged = start = 0
        for value, end in member.records():
            data = record(value)
            found = format_of(data)
            if found and account and account.excludes(found, data):
                self.report.leave_out("Other people’s conversations and projects")
            elif found:
                self._add(partial(self._item, found, data), title_of(data) or name, end - start)
            elif is_line(data):
                self._attempt(partial(session.add, data), f"A line of {name}")
            elif is_message(data):
                messages.append(data)
            elif isinstance(value, Damage):
                damaged += 1
                self._fault(f"{name}: {value.reason}")
            elif "data_files" in data:
                self.faults[:] = [claude_ai.MANIFEST]
            else:
                strange += 1
                titles += filter(None, [title_of(data)])
            known, start = known + 1, end
            if max(damaged, 2 * strange - known) > MOST_STRANGE_RECORDS:
                self._fault(
                    f"{name} was not read to its end: too much of it is in no known format."
                )
                break
            self.on_progress(min(1, (self.done + end) / self.total), self.report)
        if not member.size:
            self._fault(f"{name} is empty.")
        if session.parsed.nodes:
            self._add(session.finish, name, member.size)
        elif session.parsed.left_out:
            self._pass_over_sub_agent(member)
        if messages:
            self._add(partial(messages_api.read, {"messages": messages}), name, member.size)
        if strange and strange + damaged < known:
            reason = f"Records of {name} that are in no known format"
            self.report.leave_out(reason, count=strange - len(titles))
            for title in titles:
                self.report.leave_out(reason, title)
        elif strange:
            self.report.leave_out("Files that hold no conversations", name)

    def _item(self, found: Format, data: Json) -> Item:
        return chatgpt.read(data, self.library) if found is CHATGPT else found.read(data)

    def _pass_over_sub_agent(self, member: Member) -> None:
        if member.is_loose:
            name = member.base_name
            self._fault(f"{name} holds only a sub-agent’s lines. Import the session that ran it.")
        else:  # A project's folder may hold hundreds.
            self.report.leave_out(IGNORED_FOLDERS["subagents"])

    def _add(self, read: Callable[[], Item], name: str, size: int) -> None:
        self.understood += 1
        if item := self._attempt(read, f"“{name[:100]}”"):
            for file in files_of(item) if self.unclaimed else ():
                self.unclaimed.pop(file.asset, None)
            self.writer.add(item, size)

    def _attempt(self, read: Callable[[], T], what: str) -> T | None:
        """Runs a reader and reports its failure, so that one bad conversation costs only itself."""
        try:
            return read()
        except Refusal as refusal:
            self._fault(f"{what} was left out: {refusal}.")
        except MemoryError:
            raise
        except Exception:
            logger.exception("An import met a record of a shape that no reader expects.")
            self._fault(f"{what} was left out: its shape is not one that we know.")
        return None

    def _fault(self, sentence: str) -> None:
        self.report.leave_out(sentence)
        if len(self.faults) < FAULTS_TOLD:
            self.faults.append(printable(sentence))
