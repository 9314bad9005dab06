"""Form fields for secrets, which go in and never come out."""

from collections.abc import Callable
from typing import Any

from django import forms

from chat.admin.readers import read_secret
from chat.refusal import Refusal

KEPT = "Stored. Leave empty to keep it."


class ReadField(forms.CharField):
    """Text that one of the actions' readers tidies or refuses."""

    def __init__(self, read: Callable[[str], str], **options: Any) -> None:
        super().__init__(required=False, strip=False, **options)
        self.read = read

    def to_python(self, value: Any) -> str:
        try:
            return self.read(super().to_python(value) or "")
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None


class SecretLines(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


def secret_field(label: str, help_text: str) -> ReadField:
    # Browsers would otherwise fill in the administrator's own password.
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return ReadField(read_secret, label=label, help_text=help_text, widget=widget)


def ask_again(form: forms.BaseForm, *names: str) -> None:
    """Have a form ask again for the secrets that were entered.

    A form that comes back has lost its secrets, and must say so.
    """
    for name in names:
        if form.cleaned_data.get(name):
            form.add_error(name, "Not saved yet. Enter it again: secrets are never sent back.")
