"""The one writer: whatever the readers found goes to the database through here."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from uuid import UUID

from django.utils import timezone

from chat import connections
from chat.claude.blocks import storable, text_of
from chat.claude.catalog import EFFORTS
from chat.imports import rows
from chat.imports.files import FileKeeper
from chat.imports.identity import Stamp, by_identity, identity_of
from chat.imports.parsed import OUR_TOOL, Belongings, Folder, Item, Role, Thread, fingerprint
from chat.imports.plans import Plan, Planner, Stored
from chat.imports.projects import add_belongings, add_project, built_in, kept_instructions
from chat.imports.report import Report
from chat.models import Conversation, Message, Preferences, Project
from chat.models.conversations import TITLE_LENGTH

TITLE_FROM_PROMPT = 60


class Writer:
    def __init__(
        self, files: FileKeeper, report: Report, on_written: Callable[[str], None]
    ) -> None:
        self.owner_id = files.owner_id
        self.files = files
        self.report = report
        self.on_written = on_written
        self.connection = connections.current()
        self.site = self.connection.site
        self.usual_tools = Preferences.of(self.owner_id).tools
        self.projects: dict[str, Project] = {}
        self.waiting: dict[str, Thread] = {}
        self.waiting_rows = 0
        self.waiting_bytes = 0

    def add(self, item: Item, size: int) -> None:
        """`size` is about how many bytes the item took in its file."""
        if isinstance(item, Folder):
            project = add_project(item, self.files)
            self.projects[identity_of(project)] = project
        elif isinstance(item, Belongings):
            add_belongings(item, self.owner_id, self.report)
        elif all(node.role is Role.NOTE for node in item.nodes):
            self.report.leave_out("Conversations with no messages", item.title)
        else:
            self._add_thread(item, size)

    def _add_thread(self, thread: Thread, size: int) -> None:
        first = thread.nodes[0]
        own_key = thread.key or fingerprint(first.key, str(first.time), text_of(first.blocks))
        key = own_key if thread.is_ours else fingerprint(thread.tool, own_key)
        self.waiting_rows += len(thread.nodes)
        self.waiting_bytes += size
        is_full = self.waiting_rows > rows.MOST_ROWS or self.waiting_bytes > rows.MOST_BYTES
        if is_full or key in self.waiting:
            self.flush()
            self.waiting_rows, self.waiting_bytes = len(thread.nodes), size
        self.waiting[key] = thread

    def flush(self) -> None:
        threads, self.waiting = self.waiting, {}
        known = self._known(list(threads))
        stored = self._stored(list(known.values()))
        plans = []
        for key, thread in threads.items():
            conversation = known.get(key) or self._conversation(key, thread)
            conversation.updated_at = max(
                conversation.updated_at, _last_change(thread, conversation)
            )
            plan = Plan(thread, conversation, is_new=key not in known)
            plans.append(Planner(plan, stored[conversation.pk], self.files).fill())
        rows.write(self.owner_id, [plan for plan in plans if plan.changes_something])
        for plan in plans:
            self._count(plan)

    def _known(self, keys: list[str]) -> dict[str, Conversation]:
        known = by_identity(Conversation.objects.all(), self.owner_id, keys)
        # One that was deleted a moment ago gives up its key, and comes in anew.
        deleted = [known.pop(key).pk for key in list(known) if known[key].deleted_at]
        if deleted:
            Conversation.objects.filter(pk__in=deleted).update(import_key="")
        return known

    def _stored(self, conversations: list[Conversation]) -> dict[UUID, list[Stored]]:
        stored = defaultdict(list)
        fields = ("pk", "position", "created_at", "import_key", "context_tokens", "is_imported")
        found = Message.objects.filter(conversation__in=conversations)
        for of, pk, position, time, key, tokens, imported in found.values_list(
            "conversation", *fields
        ):
            stored[of].append(Stored(pk, position, Stamp.of_row(pk, time, key), tokens, imported))
        return stored

    def _conversation(self, key: str, thread: Thread) -> Conversation:
        times = [node.time for node in thread.nodes if node.time]
        created_at = thread.created_at or min(times, default=thread.updated_at or timezone.now())
        return Conversation(
            owner_id=self.owner_id,
            project=self.projects.get(thread.project_key),
            title=_title(thread),
            has_final_title=True,
            system=self.site.system_prompt,
            instructions=kept_instructions(thread.instructions, thread.title, self.report),
            model=self._model(thread.model),
            effort=thread.effort if thread.effort in EFFORTS else "",
            tools=built_in(thread.tools) if thread.is_ours else self.usual_tools,
            is_pinned=thread.is_pinned,
            is_archived=thread.is_archived,
            imported_from=storable(thread.tool[:40]),
            import_key=key,
            created_at=created_at,
            updated_at=created_at,
        )

    def _model(self, model_id: str) -> str:
        """One that this site does not offer gives way to the default."""
        offered = [model.id for model in self.connection.models]
        is_usable = model_id in offered if offered else self.connection.allows(model_id)
        return storable(model_id[:200]) if is_usable else ""

    def _report_settings(self, thread: Thread, conversation: Conversation) -> None:
        """Those of the site that it came from, which a file may not bring to this one."""
        changes = {
            "The other site’s system prompt; this site’s applies": (
                thread.system not in ("", conversation.system)
            ),
            "The choice of a model that this site does not offer": (
                thread.model != conversation.model
            ),
            "The choice of MCP servers": not set(thread.tools) <= set(conversation.tools),
        }
        for reason in filter(changes.get, changes):
            self.report.leave_out(reason, conversation.title)

    def _count(self, plan: Plan) -> None:
        report, conversation = self.report, plan.conversation
        if plan.is_new:
            report.added += 1
            self._report_settings(plan.thread, conversation)
        elif plan.changes_something:
            report.extended += 1
        else:
            report.unchanged += 1
        report.messages += sum(row.message.role != Role.NOTE for row in plan.added)
        if plan.changes_something:
            for reason, count in plan.thread.left_out.items():
                report.leave_out(reason, count=count)
        tool = OUR_TOOL if plan.thread.is_ours else plan.thread.tool
        if tool not in report.tools:
            report.tools.append(tool)
        days = self.site.retention_days
        if days and not report.warnings and (timezone.now() - conversation.updated_at).days >= days:
            report.warnings.append(
                f"This site erases conversations {days:,} days after their last message, and "
                "some of these are older than that. Keep your export."
            )
        report.add_link(conversation.pk)
        self.on_written(conversation.get_absolute_url())


def _title(thread: Thread) -> str:
    prompts = (text_of(node.blocks) for node in thread.nodes if node.role is Role.USER)
    opening = " ".join(next(filter(None, prompts), "")[: TITLE_FROM_PROMPT * 4].split())
    if len(opening) > TITLE_FROM_PROMPT:
        opening = opening[:TITLE_FROM_PROMPT].rstrip() + "…"
    title = " ".join(thread.title[:TITLE_LENGTH].split()) or opening
    return storable(title) or "Imported conversation"


def _last_change(thread: Thread, conversation: Conversation) -> datetime:
    times = (node.time for node in thread.nodes if node.time)
    return thread.updated_at or max(times, default=conversation.created_at)
