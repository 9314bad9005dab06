"""Replies as Word documents and rich text, and their tables as Excel and CSV files."""

from collections.abc import Hashable, Sequence
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat import access
from chat.claude.blocks import Block
from chat.exports import downloads
from chat.models import Message
from chat.refusal import Refusal
from chat.views.requests import refused, user_id

OFFICE = "application/vnd.openxmlformats-officedocument"
TYPES = {
    "docx": f"{OFFICE}.wordprocessingml.document",
    "xlsx": f"{OFFICE}.spreadsheetml.sheet",
    "csv": "text/csv; charset=utf-8",
    "html": "text/plain; charset=utf-8",  # It is for the clipboard, and never a page of this site.
}


@require_safe
@never_cache
def reply(request: HttpRequest, conversation_id: UUID, message_id: int, kind: str) -> HttpResponse:
    conversation = access.conversation(user_id(request), conversation_id)
    message = access.message(conversation, message_id)
    if message.role != Message.Role.ASSISTANT:
        raise Http404
    return converted(
        request, message.blocks, conversation.title or "Reply", kind, conversation.owner_id
    )


def converted(
    request: HttpRequest, blocks: Sequence[Block], title: str, kind: str, owner: Hashable
) -> HttpResponse:
    """Answers with the text of `blocks` as a file. `?table=2` names the second of its tables."""
    table = request.GET.get("table", "1")
    name = slugify(title, allow_unicode=True)[:60] or "document"
    content: bytes | str
    try:
        if kind == "docx":
            content = downloads.word_document(blocks, owner)
        elif kind == "html":
            content = downloads.rich_text(blocks, owner)
        elif kind in TYPES and table.isdecimal() and len(table) < 9:
            convert = downloads.workbook if kind == "xlsx" else downloads.csv
            content, name = convert(blocks, int(table) - 1, owner), f"{name}-table-{table}"
        else:
            raise Http404
    except Refusal as refusal:
        return refused(str(refusal))
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.{kind}")}
    return HttpResponse(content, content_type=TYPES[kind], headers=headers)


urlpatterns = [
    path(
        "c/<uuid:conversation_id>/replies/<int:message_id>/as/<slug:kind>/",
        reply,
        name="reply_download",
    ),
]
