"""An import from start to end: whose chats the files hold, then each record in turn."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from django.db import IntegrityError

from chat import events
from chat.refusal import Refusal
from chat.transfer.files import FileKeeper
from chat.transfer.json_stream import Damage, JsonStream
from chat.transfer.readers import claude_ai, claude_code, messages_api
from chat.transfer.readers.formats import NAMES, PROJECT, format_of, title_of
from chat.transfer.report import Report, printable
from chat.transfer.sources import READ_ERRORS, Member, Source, open_source
from chat.transfer.threads import Item
from chat.transfer.values import Json, counted, key, record, text
from chat.transfer.writer import Writer

logger = logging.getLogger(__name__)
T = TypeVar("T")

# A file is given up at this many damaged records, or this many more unknown than known ones.
MOST_STRANGE_RECORDS = 1000
MOST_ACCOUNTS_SHOWN = 1000
FAULTS_TOLD = 3


class Account(NamedTuple):
    id: str
    name: str
    email: str
    conversations: int

    def __str__(self) -> str:
        who = " ".join(filter(None, (self.name, self.email and f"<{self.email}>")))
        return f"{who or self.id} ({counted(self.conversations, 'conversation')})"


class SeveralAccounts(Refusal):
    def __init__(self, reason: str, accounts: list[Account]) -> None:
        super().__init__(reason)
        self.accounts = accounts[:MOST_ACCOUNTS_SHOWN]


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
            run.read_all(_pick(_accounts(run.members), account))
        except IntegrityError:
            raise Refusal(
                "Another import, or a deletion, changed the same conversations at the same time. "
                "Import the file again to get the rest."
            ) from None
        finally:
            events.list_changed(owner_id)
    return run.report


def _records(member: Member) -> Iterator[tuple[Any, int]]:
    """Each record, with how far into the file it ends."""
    try:
        with member.open() as file:
            stream = JsonStream(file)
            for value in stream:
                yield value, stream.position
    except READ_ERRORS:
        yield Damage("It is damaged, and could not be read to its end."), member.size


def _accounts(members: list[Member]) -> list[Account]:
    chats: Counter[str] = Counter()
    creators: dict[str, int] = {}
    people: dict[str, Json] = {}
    for member in members:
        strange = 0
        for value, _ in _records(member):
            data = record(value)
            found = format_of(data)
            if found and found.account:
                if found is PROJECT:
                    creators[found.account(data)] = 0
                    people.setdefault(found.account(data), record(data, "creator"))
                else:
                    chats[found.account(data)] += 1
            elif "email_address" in data:
                people[key(data.get("uuid"))] = data
            elif (
                found
                or claude_code.is_line(data)
                or (strange := strange + 1) > MOST_STRANGE_RECORDS
            ):
                break
    return [
        Account(
            name, _about(people, name, "full_name"), _about(people, name, "email_address"), count
        )
        for name, count in (dict(chats.most_common()) or creators).items()
        if name
    ]


def _about(people: dict[str, Json], account: str, field: str) -> str:
    return printable(text(record(people, account).get(field)), 200)


def _pick(accounts: list[Account], wanted: str) -> str:
    if not wanted:
        if len(accounts) > 1:
            reason = f"This export holds the chats of {len(accounts):,} people. Pick one account."
            raise SeveralAccounts(reason, accounts)
        return ""
    named = [
        a for a in accounts if wanted.lower() in (a.id.lower(), a.email.lower(), a.name.lower())
    ]
    if len(named) != 1:
        raise SeveralAccounts(f"“{wanted}” does not name one account of this export.", accounts)
    return named[0].id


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
        self.on_progress = on_progress
        self.members = [
            member for member in source.members if member.is_loose or member.may_be_json
        ]
        self.total = sum(member.size for member in self.members) or 1
        self.done = 0
        self.understood = 0
        self.faults: list[str] = []

    def read_all(self, account: str) -> None:
        for member in self.members:
            self._read(member, account)
            self.done += member.size
        self.writer.flush()
        if not self.understood or (
            self.faults and not (self.report.conversations or self.writer.projects)
        ):
            nothing = f"No conversations were found. Threadmend reads the exports of {NAMES}."
            raise Refusal(" ".join([*self.faults, *([] if self.understood else [nothing])]))

    def _read(self, member: Member, account: str) -> None:
        name, session, messages = member.base_name, claude_code.Session(), []
        known = strange = damaged = start = 0
        for value, end in _records(member):
            data = record(value)
            found = format_of(data)
            if found and account and found.account and found.account(data) != account:
                self.report.leave_out("Other people’s conversations and projects")
            elif found:
                self._add(partial(found.read, data), title_of(data) or name, end - start)
            elif claude_code.is_line(data):
                self._attempt(partial(session.add, data), f"A line of {name}")
            elif messages_api.is_message(data):
                messages.append(data)
            elif isinstance(value, Damage):
                damaged += 1
                self._fault(f"{name}: {value.reason}")
            elif "data_files" in data:
                self.faults[:] = [claude_ai.MANIFEST]
            else:
                strange += 1
            known, start = known + 1, end
            if max(damaged, 2 * strange - known) > MOST_STRANGE_RECORDS:
                self._fault(
                    f"{name} was not read to its end: too much of it is in no known format."
                )
                break
            self.on_progress(min(1, (self.done + end) / self.total), self.report)
        if session.thread.nodes:
            self._add(session.finish, name, member.size)
        elif session.thread.left_out:
            self._fault(f"{name} holds only a sub-agent’s lines. Import the session that ran it.")
        if messages:
            self._add(partial(messages_api.read, {"messages": messages}), name, member.size)
        if strange and strange + damaged < known:
            self.report.leave_out(f"Records of {name} that are in no known format", count=strange)
        elif strange:
            self.report.leave_out("Files that hold no conversations", name)

    def _add(self, read: Callable[[], Item], name: str, size: int) -> None:
        self.understood += 1
        if item := self._attempt(read, f"“{name[:100]}”"):
            self.writer.add(item, size)

    def _attempt(self, read: Callable[[], T], what: str) -> T | None:
        """One bad conversation does not sink the rest."""
        try:
            return read()
        except Refusal as refusal:
            self._fault(f"{what} was left out: {refusal}.")
        except Exception:
            logger.exception("An import met a record of a shape that no reader expects.")
            self._fault(f"{what} was left out: its shape is not one that we know.")
        return None

    def _fault(self, sentence: str) -> None:
        self.report.leave_out(sentence)
        if len(self.faults) < FAULTS_TOLD:
            self.faults.append(printable(sentence))
