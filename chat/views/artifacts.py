"""HTML and SVG that Claude wrote, run where they can reach nothing.

A policy cannot stop a document from navigating itself, but its parent's `frame-src` can. So the
artifact runs in an inner frame, which inherits the policy of a wrapper that allows no address at
all. The two have different opaque origins, and it makes no difference whether the wrapper is in
our panel or in a tab of its own.
"""

from dataclasses import dataclass
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat import access
from chat.conversations import tree
from chat.models import Conversation, Message
from chat.rendering.body import Artifact, artifacts, colour
from chat.rendering.code import code_block
from chat.views.requests import user_id

CONFINEMENT = {
    "Content-Security-Policy": "; ".join(
        [
            "sandbox allow-scripts",
            "default-src 'none'",
            "script-src 'unsafe-inline' 'unsafe-eval' data: blob:",
            "style-src 'unsafe-inline' data: blob:",
            "img-src data: blob:",
            "font-src data: blob:",
            "media-src data: blob:",
            "frame-src 'none'",
            "form-action 'none'",
            "base-uri about:",
            "frame-ancestors 'self'",
        ]
    ),
    # For what the policy above does not govern: WebRTC, and hints to look up or connect to a host.
    "Connection-Allowlist": "(); webrtc=block",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "no-referrer",
    "X-Frame-Options": "SAMEORIGIN",
}


@dataclass(frozen=True)
class Version:
    address: str
    title: str


@require_safe
@never_cache
def panel(request: HttpRequest, conversation_id: UUID, message_id: int, n: int) -> HttpResponse:
    conversation, artifact = _find(request, conversation_id, message_id, n)
    source = colour(artifact.source, artifact.language, conversation.owner_id)
    context = {
        "artifact": artifact,
        "source": code_block(source, artifact.language, buttons=False),
        "versions": _versions(conversation, artifact.language),
    }
    return render(request, "chat/artifact.html", context)


@require_safe
@never_cache
def frame(request: HttpRequest, conversation_id: UUID, message_id: int, n: int) -> HttpResponse:
    _, artifact = _find(request, conversation_id, message_id, n)
    response = render(request, "chat/artifact_frame.html", {"artifact": artifact})
    for name, value in CONFINEMENT.items():
        response[name] = value
    return response


@require_safe
@never_cache
def download(request: HttpRequest, conversation_id: UUID, message_id: int, n: int) -> HttpResponse:
    _, artifact = _find(request, conversation_id, message_id, n)
    name = f"{slugify(artifact.title, allow_unicode=True) or 'artifact'}.{artifact.language}"
    headers = CONFINEMENT | {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(artifact.source, content_type="application/octet-stream", headers=headers)


def _find(
    request: HttpRequest, conversation_id: UUID, message_id: int, n: int
) -> tuple[Conversation, Artifact]:
    conversation = access.conversation(user_id(request), conversation_id)
    message = access.message(conversation, message_id)
    found = [] if message.role == Message.Role.USER else artifacts(message.blocks, user_id(request))
    if n >= len(found):
        raise Http404
    return conversation, found[n]


def _versions(conversation: Conversation, language: str) -> list[Version]:
    """The branch's artifacts of one kind, oldest first. Titles change too often to group by."""
    replies = tree.ancestry(conversation.leaf_id).exclude(role=Message.Role.USER)
    rows = sorted(replies.values_list("position", "pk", "blocks"))
    return [
        Version(reverse("artifact", args=[conversation.pk, pk, n]), artifact.title)
        for _, pk, blocks in rows
        for n, artifact in enumerate(artifacts(blocks, conversation.owner_id))
        if artifact.language == language
    ]


_ADDRESS = "c/<uuid:conversation_id>/artifacts/<int:message_id>/<int:n>/"
urlpatterns = [
    path(_ADDRESS, panel, name="artifact"),
    path(f"{_ADDRESS}frame/", frame, name="artifact_frame"),
    path(f"{_ADDRESS}download/", download, name="artifact_download"),
]
