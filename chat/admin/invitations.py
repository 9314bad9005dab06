from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from chat.actions import accounts
from chat.admin.pages import links_page
from chat.models import Invitation


@admin.register(Invitation)
class InvitationAdmin(admin.ModelAdmin[Invitation]):
    list_display = ["__str__", "email", "makes_administrator", "expires_at"]
    fields = ["note", "email", "makes_administrator"]
    actions = ["show_links"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Invitation]:
        return Invitation.objects.filter(is_first_run=False, expires_at__gt=timezone.now())

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> Any:
        one_button = {"show_save_and_continue": False, "show_save_and_add_another": False}
        return super().add_view(request, form_url, one_button)

    def save_model(self, request: HttpRequest, obj: Invitation, form: Any, change: bool) -> None:
        accounts.invite(obj)

    def response_add(
        self, request: HttpRequest, obj: Invitation, post_url_continue: str | None = None
    ) -> HttpResponse:
        return self.show_links(request, [obj])

    @admin.action(description="Show links", permissions=["add"])
    def show_links(self, request: HttpRequest, invitations: Iterable[Invitation]) -> HttpResponse:
        return links_page(
            request,
            "Invitation link",
            "Send it by a private channel. It makes one account, within a week of being created. "
            "Delete the invitation to withdraw it.",
            [(str(invitation), invitation.path) for invitation in invitations],
        )
