"""The list of conversations, and what its menus do. These work from any page."""

from collections.abc import Callable
from functools import wraps
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from chat import access, memories
from chat.actions import conversations, deletion
from chat.conversations import sidebar
from chat.refusal import Refusal
from chat.views.requests import refused, user_id


@require_safe
@never_cache
def recent(request: HttpRequest) -> HttpResponse:
    shown = sidebar.listing(user_id(request), _count(request))
    context = {"listing": shown, "listed_projects": sidebar.projects(user_id(request))}
    return render(request, "sidebar/list.html", context)


@require_safe
@never_cache
def archived(request: HttpRequest) -> HttpResponse:
    shown = sidebar.listing(user_id(request), _count(request), archived=True)
    return render(request, "sidebar/archived.html", {"listing": shown})


@require_safe
@never_cache
def selection(request: HttpRequest) -> HttpResponse:
    """The bar that acts on several conversations."""
    projects = access.projects(user_id(request)).select_related("owner")
    return render(request, "sidebar/selection.html", {"projects": projects})


def change(view: Callable[[HttpRequest, UUID], str | None]) -> Callable[..., HttpResponse]:
    """Decorate a view that a script posts to.

    For script: a refusal as plain text, and on success the view's remarks, if any.
    """

    @require_POST
    @wraps(view)
    def answer(request: HttpRequest, conversation_id: UUID) -> HttpResponse:
        try:
            remarks = view(request, conversation_id)
        except Refusal as refusal:
            return refused(refusal)
        if remarks:
            return HttpResponse(remarks, content_type="text/plain; charset=utf-8")
        return HttpResponse(status=204)

    return answer


@change
def rename(request: HttpRequest, conversation_id: UUID) -> None:
    conversations.rename(user_id(request), conversation_id, request.POST.get("title", ""))


@change
def shelve(request: HttpRequest, conversation_id: UUID) -> None:
    """Pins or archives. What is not posted stays as it is."""
    found = access.conversation(user_id(request), conversation_id)
    now = {"pinned": found.is_pinned, "archived": found.is_archived}
    posted = {name: request.POST[name] == "true" for name in now if name in request.POST}
    conversations.shelve(user_id(request), conversation_id, **now | posted)


@change
def move(request: HttpRequest, conversation_id: UUID) -> None:
    try:
        project_id = UUID(posted) if (posted := request.POST.get("project")) else None
    except ValueError:
        raise Http404 from None
    conversations.move_to_project(user_id(request), conversation_id, project_id)


@change
def delete(request: HttpRequest, conversation_id: UUID) -> str:
    deletion.delete_conversation(user_id(request), conversation_id)
    return "\n".join(memories.left_behind(conversation_id))


@change
def restore(request: HttpRequest, conversation_id: UUID) -> None:
    deletion.undo_delete(user_id(request), conversation_id)


def _count(request: HttpRequest) -> int:
    count = request.GET.get("count", "")
    return int(count) if count.isdecimal() and len(count) < 7 else sidebar.FIRST_PAGE


urlpatterns = [
    path("conversations/", recent, name="recent"),
    path("conversations/selection/", selection, name="selection"),
    path("archived/", archived, name="archived"),
    path("c/<uuid:conversation_id>/rename/", rename, name="rename"),
    path("c/<uuid:conversation_id>/shelve/", shelve, name="shelve"),
    path("c/<uuid:conversation_id>/move/", move, name="move"),
    path("c/<uuid:conversation_id>/delete/", delete, name="delete"),
    path("c/<uuid:conversation_id>/restore/", restore, name="restore"),
]
