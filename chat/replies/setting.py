"""Everything that a reply's requests are built from, and what changed since the reply before."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from django.utils import timezone

from chat import accounts, attachments, tools
from chat.claude.blocks import ATTACHMENT, Block
from chat.claude.catalog import Feature, Model
from chat.claude.estimates import REQUEST_BYTE_LIMIT, sent_bytes
from chat.claude.history import History, build_history
from chat.claude.recovery import remedies
from chat.claude.recovery.causes import Cause
from chat.claude.recovery.diagnosis import Diagnosis
from chat.claude.request import Options, Request, build_request
from chat.claude.tools import tool_key
from chat.claude.turns import Context, Kind, Remedy, Turn, current_context
from chat.connections import Connection
from chat.models import Conversation, Preferences, Repair
from chat.replies.failure import Decision

NEEDED_FOR = {"image": Feature.IMAGES, "pdf": Feature.PDFS}


class Unsendable(Exception):
    """A request that we know would be refused, or would lose a file without a word."""

    def __init__(self, cause: Cause, paths: Iterable[tuple[int, int]] = ()) -> None:
        self.diagnosis = Diagnosis(cause, paths=list(paths))


@dataclass
class Setting:
    conversation: Conversation
    connection: Connection
    model: Model
    turns: list[Turn]  # The last one is the reply that is being asked for.
    options: Options
    strips_thinking: bool
    # What the changes since the last reply cost, and how the page tells of them.
    decisions: list[Decision] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def reply(self) -> Turn:
        return self.turns[-1]

    def history(self, pending: Iterable[Remedy] = ()) -> History:
        return build_history(self.conversation.system, self.turns, self.model, pending)

    def request(self, history: History) -> Request:
        files = {
            (m, b): block
            for m, entry in enumerate(history.entries)
            if entry.role == "user"
            for b, block in enumerate(entry.content)
            if block["type"] == ATTACHMENT
        }
        if unreadable := [at for at, file in files.items() if not self._can_read(file)]:
            raise Unsendable(Cause.UNREADABLE_ATTACHMENT, unreadable)
        if sum(map(sent_bytes, files.values())) > REQUEST_BYTE_LIMIT:
            raise Unsendable(Cause.TOO_MANY_BYTES)
        contents, missing = {}, []
        read = partial(attachments.read, self.conversation.owner_id)
        for at, file in files.items():
            try:
                contents[file["sha256"]] = read(file["sha256"])
            except FileNotFoundError:
                missing.append(at)
        if missing:
            raise Unsendable(Cause.MISSING_ATTACHMENT, missing)
        return build_request(history, self.model, self.options, lambda f: contents[f["sha256"]])

    def _can_read(self, file: Block) -> bool:
        return file["kind"] == "text" or (
            file["kind"] in NEEDED_FOR and self.model.has(NEEDED_FOR[file["kind"]])
        )


def load(
    conversation: Conversation, connection: Connection, turns: list[Turn], lacks: Iterable[str] = ()
) -> Setting:
    """Reads, and writes nothing: the page uses it too, to show what the next request holds."""
    preferences = Preferences.of(conversation.owner_id)
    model = connection.model(conversation.model) if conversation.model else None
    model = (model or connection.default_model()).without(list(lacks))
    options = Options(effort=conversation.effort, fallbacks=connection.site.fallback_on_refusal)
    strips = accounts.strips_thinking(preferences, connection.site)
    setting = Setting(conversation, connection, model, turns, options, strips)
    setting.reply.context = Context()
    if setting.reply.role == "assistant":
        before = current_context(turns)
        _follow_instructions(setting, before, preferences)
        _follow_tools(setting, before)
        if not any(turn.role == "assistant" and not turn.imported for turn in turns[:-1]):
            setting.notices.clear()  # At the start there is nothing to have changed from.
    return setting


def next_exchange(position: int) -> list[Turn]:
    """Stands in for a prompt that is not written yet, and its reply."""
    return [Turn(position, "user", []), Turn(position + 1, "assistant", [])]


def _follow_instructions(setting: Setting, before: Context, preferences: Preferences) -> None:
    conversation, context = setting.conversation, setting.reply.context
    project = conversation.project
    today = timezone.now().date().isoformat()
    if today != before.get("date"):
        context["date"] = today
    parts = (preferences.instructions, project and project.instructions, conversation.instructions)
    instructions = "\n\n".join(part.strip() for part in parts if part and part.strip())
    if instructions != before.get("instructions", ""):
        context["instructions"] = instructions
        if not setting.model.has(Feature.SYSTEM_MESSAGES):
            context["in_prompt"] = True
        setting.notices.append("The instructions changed. Claude has the new ones from here on.")
    owned = project.files.order_by("created_at", "pk") if project else []
    files = [attachment.as_block() for attachment in owned]
    if files != before.get("files", []):
        context["files"] = files
        names = ", ".join(file["name"] for file in files) or "none"
        setting.notices.append(f"The project’s files changed. From here on they are: {names}.")


def _follow_tools(setting: Setting, before: Context) -> None:
    conversation, model, context = setting.conversation, setting.model, setting.reply.context
    if not (conversation.tools or "tools" in before):
        return
    servers = tools.mcp_servers()
    details = [tools.connection_details(server) for server in servers]
    setting.options = replace(setting.options, mcp_servers=details)
    offered = [tool.definition for tool in tools.offered(setting.connection.site, model, servers)]
    wanted = [definition for definition in offered if tool_key(definition) in conversation.tools]
    changed = wanted != before.get("tools", [])
    if changed:
        context["tools"] = wanted
    keys = {tool_key(definition) for definition in offered}
    for key in map(tool_key, before.get("tools", [])):
        if key in conversation.tools and key not in keys:
            setting.notices.append(
                f"{tools.label(key)} is no longer available: the administrator withdrew it, "
                "or this model lacks it."
            )

    history = setting.history()
    # A tool that was withdrawn must leave the request altogether, not merely be switched off.
    # What a visit to an older model left behind, a web tool in its plainer form, suits any model.
    plainer = tools.offered(setting.connection.site, model.without([Feature.DYNAMIC_FILTERING]), [])
    usable = [*offered, *(tool.definition for tool in plainer)]
    must_rewrite = any(definition not in usable for definition in history.declared_tools()) or (
        changed and model.checks_prefix and not model.has(Feature.INLINE_TOOLS)
    )
    needed = []
    if must_rewrite:
        context["tools"], context["replaces_tools"] = wanted, True
        needed.append(remedies.without_thinking(history))
    if history.uploads and Feature.CODE_EXECUTION not in map(tool_key, wanted):
        needed.append(remedies.without_uploads(setting.history(filter(None, needed))))
    for remedy in filter(None, needed):
        cause = "tools_changed" if remedy.kind is Kind.THINKING else "sandbox_off"
        setting.decisions.append(Decision(remedy, Repair.Asker.SITE, cause))
        setting.reply.remedies.append(remedy)
