"""Every write to a running reply. Each holds only while the writer's lease does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import BooleanField, ExpressionWrapper, F, Q, QuerySet
from django.utils import timezone

from chat import events, search, usage
from chat.claude.blocks import Block
from chat.claude.recovery.failure import Failure
from chat.claude.replay import replay
from chat.claude.turns import Remedy
from chat.conversations.notices import Notice, notice
from chat.models import Checkpoint, Conversation, Message, Repair
from chat.replies.job import Job
from chat.replies.meter import estimated
from chat.replies.partial import PartialReply

LEASE = timedelta(seconds=20)
UNWANTED = ExpressionWrapper(
    Q(stopped_lease=F("lease"))
    | Q(conversation__deleted_at__isnull=False)
    | Q(conversation__owner__is_active=False),
    BooleanField(),
)


class LeaseLost(Exception):
    """The reply was declared interrupted, or deleted, while we were still running it."""


@dataclass
class Outcome:
    state: str
    blocks: list[Block]
    model: str = ""
    stop_reason: str = ""
    container: str = ""
    context_tokens: int = 0
    tally: usage.Tally = field(default_factory=lambda: usage.Tally())
    failure: Failure | None = None
    notices: list[Notice] = field(default_factory=list)
    generated: dict[str, str] = field(default_factory=dict)


def lease_end() -> datetime:
    return timezone.now() + LEASE


def _leased(job: Job) -> QuerySet[Message]:
    return Message.objects.filter(pk=job.message_id, lease=job.lease)


@transaction.atomic
def record(job: Job, remedies: Iterable[Remedy] = (), **fields: Any) -> None:
    """Store what a reply was asked with. That comes before any block made under those terms."""
    repairs = [Repair.of(remedy, job.message_id) for remedy in remedies]
    is_visible = bool(repairs or fields.get("notices"))
    if not _leased(job).update(revision=F("revision") + int(is_visible), **fields):
        raise LeaseLost
    if files := fields.get("context", {}).get("files"):
        # The history goes on sending a project's file after the project has let go of it.
        Message(pk=job.message_id).files.add(*(file["id"] for file in files))
    if is_visible:
        Repair.objects.bulk_create(repairs)
        events.conversation_changed(job.conversation_id)


@transaction.atomic
def checkpoint(journals: Sequence[tuple[Job, list[bytes]]]) -> dict[UUID, bool]:
    """Append each reply's newest events and renew its lease.

    Returns the leases still held, each with whether its reply must stop. An event has usually said
    so already, but events are lost while Redis is down.
    """
    leased = Message.objects.filter(
        pk__in=[job.message_id for job, _ in journals], lease__in=[job.lease for job, _ in journals]
    )
    rows = leased.select_for_update(of=["self"]).values_list("lease", "lease_until", UNWANTED)
    leases = {lease: must_stop for lease, _, must_stop in rows if lease}
    # Renewing rewrites the row, so it waits until a third of the lease is used.
    due = lease_end() - LEASE / 3
    if any(until and until < due for _, until, _ in rows):
        leased.update(lease_until=lease_end())
    Checkpoint.objects.bulk_create(
        Checkpoint(message_id=job.message_id, events=b"\n".join(lines))
        for job, lines in journals
        if lines and job.lease in leases
    )
    return leases


def request_stop(conversation_id: UUID) -> None:
    running = Message.objects.filter(conversation=conversation_id, state=Message.State.RUNNING)
    # Read first: once the event is out, the next queued prompt may be the one that runs.
    lease = running.values_list("lease", flat=True).first()
    events.stop_reply(conversation_id)
    if lease:
        running.filter(lease=lease).update(stopped_lease=lease)


def finished_fields(job: Job, outcome: Outcome) -> dict[str, Any]:
    """The columns of a finished reply."""
    refused = outcome.stop_reason == "refusal"
    sent = replay(outcome.blocks, complete=outcome.state == Message.State.DONE, refused=refused)
    fields = {
        "state": outcome.state,
        "blocks": outcome.blocks,
        "stop_reason": outcome.stop_reason[:50],
        "container": outcome.container,
        "context_tokens": outcome.context_tokens,
        "usage": outcome.tally,
        "failure": outcome.failure and outcome.failure.to_json(),
        "notices": [*outcome.notices, *map(notice, sorted(sent.omissions))],
        "generated": outcome.generated,
    } | ({"model": outcome.model[:200]} if outcome.model else {})
    return fields | {"html": "", "html_version": 0}  # The first page to show it renders it.


def finish(job: Job, conversation: Conversation, fields: dict[str, Any]) -> bool:
    """For a caller that has locked the conversation. Returns whether the lease still held."""
    released = {"lease": None, "lease_until": None, "revision": F("revision") + 1}
    if not _leased(job).update(**fields, **released):
        return False
    Checkpoint.objects.filter(message_id=job.message_id).delete()
    if fields["blocks"] and not conversation.is_temporary:
        reply = Message(pk=job.message_id, conversation=conversation, role="assistant", **fields)
        search.index_messages(job.owner_id, [reply])
    if failure := fields["failure"]:
        usage.record_error(
            user_id=job.owner_id,
            model_id=fields.get("model", conversation.model),
            cause=failure["cause"],
            request_id=(failure["diagnosis"] or {}).get("request_id", ""),
        )
    events.conversation_changed(job.conversation_id)
    return True


def abandoned(before: datetime) -> list[Job]:
    """The replies whose leases end before that time."""
    lapsed = Message.objects.filter(lease_until__lt=before)
    rows = lapsed.values_list("pk", "conversation_id", "conversation__owner_id", "lease")
    return [Job(pk, conversation, owner, lease) for pk, conversation, owner, lease in rows if lease]


def salvage(job: Job) -> Outcome:
    """What the checkpoints hold of a reply whose runner is gone."""
    saved = Checkpoint.objects.filter(message_id=job.message_id).order_by("pk")
    journal = saved.values_list("events", flat=True)
    partial = PartialReply.from_journal(
        line for lines in journal for line in bytes(lines).split(b"\n")
    )
    counts, output = estimated(partial.response)
    tally = usage.close_abandoned(job.conversation_id, usage=counts, estimated_output=output)
    return Outcome(
        Message.State.INTERRUPTED,
        partial.blocks,
        model=partial.response.model,
        container=partial.container,
        tally=tally,
        notices=_leased(job).values_list("notices", flat=True).first() or [],
    )
