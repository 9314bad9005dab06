"""MCP servers. Anthropic connects to them and we never do, so their tools are typed, not listed."""

import re
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import admin, messages
from django.core.validators import URLValidator
from django.http import HttpRequest, HttpResponse
from django.utils.decorators import method_decorator
from django.views.decorators.debug import sensitive_post_parameters

from chat.admin.merging import MergingForm
from chat.admin.secrets import KEPT, ask_again, secret_field
from chat.models import McpServer

TOOL_NAME = re.compile(r"[\w./-]{1,128}", re.ASCII)


class McpServerForm(MergingForm, forms.ModelForm[McpServer]):
    url = forms.CharField(
        label="Address",
        help_text="A public https address: it is Anthropic that connects to it.",
        max_length=500,
        validators=[URLValidator(["https"], message="Enter an address that starts with https://.")],
        widget=forms.URLInput({"autocomplete": "off"}),
    )
    new_token = secret_field(
        "Token", "Stored encrypted, and never shown again. Changing the address asks for it again."
    )
    remove_token = forms.BooleanField(label="Remove the stored token", required=False)
    tool_names = forms.CharField(
        help_text="One a line, as the server’s documentation spells them. Save, then tick them.",
        required=False,
        widget=forms.Textarea({"rows": 5, "spellcheck": "false"}),
    )
    allowed_tools = forms.MultipleChoiceField(
        help_text="Claude calls these without asking anyone, with text from the conversation.",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    class Meta:
        model = McpServer
        fields = ["name", "url", "allowed_tools"]
        help_texts = {"name": "People see it on the tool’s switch. It cannot be changed later."}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.known_tools = list(self.instance.offered_tools)
        self.initial["tool_names"] = "\n".join(self.known_tools)
        if isinstance(ticks := self.fields.get("allowed_tools"), forms.ChoiceField):
            ticks.choices = [(name, name) for name in self.known_tools]
        if self.instance.token:
            self.fields["new_token"].widget.attrs["placeholder"] = KEPT

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        if "@" in urlsplit(url).netloc:
            raise forms.ValidationError("Put credentials in the token, not in the address.")
        return url

    def clean_tool_names(self) -> list[str]:
        names = list(dict.fromkeys(self.cleaned_data["tool_names"].replace(",", " ").split()))
        if wrong := [name for name in names if not TOOL_NAME.fullmatch(name)]:
            raise forms.ValidationError(
                f"“{wrong[0][:60]}” is not a tool name. Those have up to 128 letters, digits, "
                "underscores, hyphens, dots and slashes."
            )
        return names

    def clean(self) -> None:
        data, server = self.cleaned_data, self.instance
        has_moved = data.get("url", server.url) != server.url
        # A token that reads as empty may be an unreadable one, which must not follow the address.
        if data.get("new_token") or data.get("remove_token") or (has_moved and not server.token):
            server.token = data.get("new_token", "")
        elif has_moved:
            self.add_error(
                "new_token",
                "The address has changed. Enter the token again, or remove the stored one.",
            )
        server.offered_tools = names = data.get("tool_names", [])
        data["allowed_tools"] = [name for name in data.get("allowed_tools", []) if name in names]

    def full_clean(self) -> None:
        super().full_clean()
        if self.errors:
            ask_again(self, "new_token")


@admin.register(McpServer)
class McpServerAdmin(admin.ModelAdmin[McpServer]):
    form = McpServerForm
    list_display = ["name", "url", "allowed"]
    actions = None

    @admin.display(description="allowed tools")
    def allowed(self, server: McpServer) -> str:
        return ", ".join(server.allowed_tools) or "None yet"

    def get_fields(self, request: HttpRequest, obj: McpServer | None = None) -> list[Any]:
        if obj and not self.has_change_permission(request, obj):
            return ["name", "url", "allowed"]
        removal = ["remove_token"] if obj and obj.token else []
        ticks = ["allowed_tools"] if obj and obj.offered_tools else []
        return ["name", "url", "new_token", *removal, "tool_names", *ticks]

    def get_readonly_fields(self, request: HttpRequest, obj: McpServer | None = None) -> list[str]:
        return ["name", "allowed"] if obj else []  # Conversations know a server by its name.

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        return False  # Django would filter by any column named in the address, the token too.

    @method_decorator(sensitive_post_parameters("new_token"))
    def changeform_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        return super().changeform_view(request, *args, **options)

    def save_model(self, request: Any, obj: McpServer, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if set(obj.offered_tools) - set(form.known_tools):
            messages.warning(request, "New tools are not allowed until you tick them and save.")
            request.POST = request.POST.copy()
            request.POST["_continue"] = "1"  # Django then comes back to this page.
