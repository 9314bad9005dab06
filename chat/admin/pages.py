"""What the admin's own pages share."""

from typing import Any, TypeVar

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.urls import URLPattern

from chat.accounts.links import absolute_url

M = TypeVar("M", bound=Model)


class SinglePageAdmin(admin.ModelAdmin[M]):
    """A model with a list page alone: its rows have no page, and are not added or deleted here."""

    actions = None
    list_display_links = None

    def get_urls(self) -> list[URLPattern]:
        return [url for url in super().get_urls() if str(url.name).endswith("_changelist")]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


def require_viewer(model_admin: admin.ModelAdmin[Any], request: HttpRequest) -> None:
    if not model_admin.has_view_or_change_permission(request):
        raise PermissionDenied


def render(request: HttpRequest, template: str, title: str, **context: object) -> TemplateResponse:
    request.current_app = admin.site.name
    frame = admin.site.each_context(request)
    return TemplateResponse(request, template, {**frame, "title": title, **context})


def links_page(
    request: HttpRequest, title: str, advice: str, paths: list[tuple[str, str]]
) -> TemplateResponse:
    links = [(name, absolute_url(request, path)) for name, path in paths]
    return render(request, "admin/auth/user/links.html", title, advice=advice, links=links)
