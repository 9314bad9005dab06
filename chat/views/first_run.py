"""The page after the first account: where replies will come from."""

from typing import cast

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from chat import connection
from chat.actions import site
from chat.models import SiteSettings
from chat.refusal import Refusal


class ConnectForm(forms.Form):
    key = forms.CharField(
        label="API key",
        max_length=2000,
        widget=forms.PasswordInput({"autocomplete": "off", "autofocus": True}),
        help_text="From console.anthropic.com. It is checked now and stored encrypted.",
    )
    base_url = forms.CharField(
        label="Base URL",
        max_length=500,
        required=False,
        widget=forms.TextInput({"inputmode": "url", "placeholder": "https://api.anthropic.com"}),
        help_text="For a gateway or a local server that speaks the Messages API.",
    )


@never_cache
@sensitive_post_parameters()
def connect(request: HttpRequest) -> HttpResponse:
    if not cast(User, request.user).is_superuser:
        raise PermissionDenied
    if connection.configured(SiteSettings.load()).is_set_up:
        return redirect("/")
    if "simulator" in request.POST:
        site.use_simulator()
        return redirect("/")
    form = ConnectForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            count = site.connect(form.cleaned_data["key"], form.cleaned_data["base_url"])
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            context = {"verdict": site.verdict(count), "is_checked": count > 0}
            return render(request, "account/connected.html", context)
    return render(request, "account/connect.html", {"form": form})


urlpatterns = [path("connect/", connect, name="connect")]
