"""The cards and repairs of a person's other clients."""

from typing import cast
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache

from chat import access
from chat.actions.tokens import allow_repair
from chat.rendering.client_cards import Card

PAGE_LENGTH = 50


@never_cache
def repairs(request: HttpRequest) -> HttpResponse:
    rows = access.client_repairs(cast(int, request.user.pk)).order_by("-changed_at")
    page = Paginator(rows, PAGE_LENGTH).get_page(request.GET.get("page"))
    return render(request, "repairs/list.html", {"page": page, "cards": list(map(Card, page))})


@never_cache
def repair(request: HttpRequest, repair_id: UUID) -> HttpResponse:
    found = access.client_repair(cast(int, request.user.pk), repair_id)
    if request.method == "POST":
        allow_repair(found)
        return redirect(found)
    return render(request, "repairs/card.html", {"card": Card(found), "repair": found})


urlpatterns = [
    path("repairs/", repairs, name="repairs"),
    path("repairs/<uuid:repair_id>/", repair, name="repair"),
]
