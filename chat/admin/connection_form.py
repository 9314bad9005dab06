"""The form for one connection, which first run shares with the admin."""

import re
from typing import Any

from django import forms
from django.core.validators import RegexValidator

from chat.admin.readers import read_base_url, read_headers
from chat.admin.secrets import KEPT, ReadField, SecretLines, ask_again, secret_field
from chat.admin.wording import FEATURES
from chat.claude.endpoint import ANTHROPIC_URL, Platform
from chat.connections.endpoints import endpoint_of, stored_headers, usual_name
from chat.models import ConnectionSettings
from chat.models.fields import Unreadable

LONGEST_MODEL_ID = 200
GATEWAY = ("headers", "remove_headers", "typed_models", "unsupported")
# For each platform: the fields that are always in view, and those that are folded away.
LAYOUTS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    Platform.ANTHROPIC: (("key", "base_url", "workspace_id", "name", "is_enabled"), GATEWAY),
    Platform.SIMULATOR: (("is_enabled",), ()),
}
FROM_ENVIRONMENT = (("name",), ("typed_models", "unsupported"))
UNREADABLE = "Stored under another secret key. Enter it again."


def _identifier(label: str, help_text: str, length: int) -> forms.CharField:
    """These go into host names, paths and headers."""
    shape = RegexValidator(r"^[\w-]+\Z", "Use only letters, digits, - and _.", flags=re.ASCII)
    return forms.CharField(
        label=label, help_text=help_text, max_length=length, required=False, validators=[shape]
    )


class ConnectionForm(forms.ModelForm[ConnectionSettings]):
    """The secrets' fields are not named after the model's, so no stored one can fill them."""

    revision = forms.IntegerField(widget=forms.HiddenInput, min_value=0, required=False)
    name = forms.CharField(
        help_text="People see it when there is more than one connection. Empty: the provider’s.",
        max_length=100,
        required=False,
    )
    is_enabled = forms.BooleanField(label="People may use this connection", required=False)
    key = secret_field("API key", "Stored encrypted, and never shown again.")
    base_url = ReadField(
        read_base_url,
        label="Base URL",
        help_text="Empty for Anthropic, or any server that speaks the Messages API. Changing it "
        "asks for the key again.",
        widget=forms.URLInput({"placeholder": ANTHROPIC_URL, "autocomplete": "off"}),
    )
    workspace_id = _identifier(
        "Workspace id", "Only for a key that is not scoped to one workspace: wrkspc_…", 100
    )
    headers = ReadField(
        read_headers,
        label="Extra headers",
        help_text="One “Name: value” a line, kept like the key. What you enter replaces all the "
        "stored ones.",
        widget=SecretLines({"rows": 2, "autocomplete": "off", "spellcheck": "false"}),
    )
    remove_headers = forms.BooleanField(label="Remove the stored headers", required=False)
    typed_models = forms.CharField(
        help_text="One model id a line, for a server that lists none, or a model that it omits.",
        required=False,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
    )
    unsupported = forms.MultipleChoiceField(
        label="This server does not support",
        help_text="What you tick is never sent or offered.",
        choices=list(FEATURES.items()),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    class Meta:
        model = ConnectionSettings
        fields = ["name", "is_enabled", "base_url", "workspace_id", "typed_models", "unsupported"]

    def __init__(
        self,
        data: Any,
        row: ConnectionSettings,
        *,
        only: tuple[str, ...] = (),
        read_only: bool = False,
    ) -> None:
        super().__init__(data, instance=row, label_suffix="", initial={"revision": row.revision})
        self._main, self._further = (
            FROM_ENVIRONMENT if row.from_environment else LAYOUTS[row.platform]
        )
        shown = {"revision", *(only or self._main + self._further)}
        self._describe_secrets(row)
        self.fields = {name: field for name, field in self.fields.items() if name in shown}
        for field in self.fields.values():
            field.disabled = read_only
        if row.name == usual_name(endpoint_of(row)):
            self.initial["name"] = row.name = ""  # It then follows a change of address.

    def _describe_secrets(self, row: ConnectionSettings) -> None:
        key, headers = self.fields["key"].widget.attrs, self.fields["headers"].widget.attrs
        if row.api_key or isinstance(row.api_key, Unreadable):
            key["placeholder"] = KEPT if row.api_key else UNREADABLE
        if names := [name for name, _ in stored_headers(row)]:
            headers["placeholder"] = f"Stored: {', '.join(names)}. Leave empty to keep them."
        elif isinstance(row.extra_headers, Unreadable):
            headers["placeholder"] = UNREADABLE
        else:
            del self.fields["remove_headers"]

    def main_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._main if name in self.fields]

    def further_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._further if name in self.fields]

    def uses_further_fields(self) -> bool:
        has_headers = "remove_headers" in self.fields
        return has_headers or any(field.errors or field.value() for field in self.further_fields())

    def clean_typed_models(self) -> str:
        model_ids = dict.fromkeys(self.cleaned_data["typed_models"].replace(",", " ").split())
        if any(len(model_id) > LONGEST_MODEL_ID for model_id in model_ids):
            raise forms.ValidationError(f"A model id has {LONGEST_MODEL_ID} characters at most.")
        return "\n".join(model_ids)

    def clean(self) -> None:
        if "key" in self.fields:
            self._clean_secrets(self.cleaned_data, self.instance)
        if self.errors:
            self.forget_secrets()

    def _clean_secrets(self, data: dict[str, Any], row: ConnectionSettings) -> None:
        """No stored secret follows a change of address, readable or not."""
        key, headers = data.get("key"), data.get("headers")
        has_moved = bool(row.pk) and data.get("base_url", row.base_url) != row.base_url
        if key == "" and has_moved:
            self.add_error(
                "key",
                "The base URL has changed, so enter the key for the new server. If it needs "
                "none, any word will do.",
            )
        elif key == "" and not (row.api_key or isinstance(row.api_key, Unreadable)):
            self.add_error("key", "Paste an API key. If the server needs none, any word will do.")
        if headers or data.get("remove_headers") or (has_moved and not row.extra_headers):
            row.extra_headers = headers or ""
        elif has_moved and headers == "":
            self.add_error(
                "headers",
                "The base URL has changed. Enter the headers again, or tick “Remove the stored "
                "headers”.",
            )
        if key:
            row.api_key = key

    def row(self) -> ConnectionSettings:
        """The connection as the form has it, not yet saved."""
        row = self.save(commit=False)
        if self.cleaned_data["revision"] is not None:
            row.revision = self.cleaned_data["revision"]
        if not (row.name or row.from_environment):
            row.name = _free_name(row)
        return row

    def forget_secrets(self) -> None:
        ask_again(self, "key", "headers")


def _free_name(row: ConnectionSettings) -> str:
    """A second account with one provider is numbered. The same one again clashes with itself."""
    endpoint = endpoint_of(row)
    others = ConnectionSettings.objects.filter(is_removed=False).exclude(pk=row.pk)
    taken = {other.name for other in others if endpoint_of(other) != endpoint}
    usual = usual_name(endpoint)
    names = [usual, *(f"{usual[:95]} {number}" for number in range(2, len(taken) + 2))]
    return next(name for name in names if name not in taken)
