"""The one settings page."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.decorators import method_decorator
from django.views.decorators.debug import sensitive_post_parameters

from chat import connection
from chat.actions import site as actions
from chat.admin.pages import SinglePageAdmin, render, require_viewer
from chat.admin.settings_form import SettingsForm
from chat.models import Preferences, SiteSettings
from chat.refusal import Refusal
from chat.usage.prices import prices_of


@admin.register(SiteSettings)
class SiteSettingsAdmin(SinglePageAdmin[SiteSettings]):
    # Not Django's change view: its transaction would lock SQLite while a server is being tested.
    @method_decorator(sensitive_post_parameters("key", "headers"))
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        require_viewer(self, request)
        read_only = not self.has_change_permission(request)
        is_posted = request.method == "POST"
        if is_posted and read_only:
            raise PermissionDenied
        stored = connection.current()
        if not is_posted and stored.source == "environment" and not stored.listed_at:
            _test(request, stored, failed="The list of models could not be fetched.")
        data = request.POST if is_posted else None
        form = SettingsForm(data, SiteSettings.load(), read_only=read_only)
        if form.is_valid() and self._save(request, form, stored):
            return redirect("admin:chat_sitesettings_changelist")
        return render(
            request,
            "admin/chat/sitesettings/page.html",
            "Site settings",
            form=form,
            sections=form.sections(),
            read_only=read_only,
            connection=stored,
            cautions=cautions(stored),
        )

    def _save(self, request: HttpRequest, form: SettingsForm, old: connection.Connection) -> bool:
        new = connection.configured(form.instance)
        tests_first = "_test" in request.POST
        if tests_first and not _test(request, new, failed="The test failed, so nothing was saved."):
            form.forget_secrets()
            return False
        self.log_change(request, form.save(), [{"changed": {"fields": form.changed_data}}])
        simulator = " The simulator is now off." if form.left_simulator else ""
        messages.success(request, f"The settings were saved.{simulator}")
        if not tests_first and new.is_set_up and new.endpoint != old.endpoint:
            _test(request, new, failed="The new connection does not work.")
        return True


def _test(request: HttpRequest, candidate: connection.Connection, *, failed: str) -> bool:
    try:
        if not candidate.is_set_up:
            raise Refusal("Enter an API key, or tick “Use the simulator”.")
        count = actions.check(candidate.endpoint)
    except Refusal as refusal:
        messages.error(request, f"{failed} {refusal}")
        return False
    level = messages.SUCCESS if count else messages.WARNING
    messages.add_message(request, level, actions.verdict(count))
    return True


def cautions(current: connection.Connection) -> list[str]:
    """What in the stored settings keeps people from chatting."""
    if not current.is_set_up:
        return ["Nobody can chat until there is an API key, or the simulator is on."]
    if current.all_models and not current.models:
        return ["This server offers none of the allowed models, so nobody can chat."]
    site, model_ids = current.site, [model.id for model in current.models]
    priced = prices_of(model_ids)
    unpriced = [model_id for model_id in model_ids if model_id not in priced]
    has_caps = site.site_cap is not None or site.personal_cap is not None
    if (
        unpriced
        and current.source != "simulator"
        and (has_caps or Preferences.objects.exclude(monthly_cap=None).exists())
    ):
        others = f" and {len(unpriced) - 5} more" if len(unpriced) > 5 else ""
        names = ", ".join(unpriced[:5]) + others
        return [f"People with a cap cannot use a model until it has a price: {names}."]
    return []
