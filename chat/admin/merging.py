"""Keeps a page that was opened earlier from undoing what has been changed since."""

import json
from functools import cached_property
from typing import Any

from django import forms
from django.utils.safestring import SafeString

SHOWN = "_shown"
CONFLICT = (
    "This was changed elsewhere after you opened the page. Save again to use this value anyway, "
    "or open the page afresh to see the other."
)


class MergingForm(forms.BaseForm):
    """Saves only what was edited on this page. Its template must include `shown_input`.

    The page carries the values that it showed. A field that has changed elsewhere keeps its newer
    value, unless it was edited here too: then the form comes back and says so. Every
    initial value reaches the page, so a secret's field must have none.
    """

    def shown_input(self) -> SafeString:
        return forms.HiddenInput().render(SHOWN, json.dumps(self._shown, default=str))

    @cached_property
    def _stored(self) -> dict[str, Any]:
        values = {each.name: each.field.prepare_value(each.initial) for each in self}
        stored: dict[str, Any] = json.loads(json.dumps(values, default=str))
        return stored

    @cached_property
    def _shown(self) -> dict[str, Any]:
        try:
            return self._stored | dict(json.loads(self.data.get(SHOWN, "{}")))
        except (TypeError, ValueError):
            return dict(self._stored)

    def full_clean(self) -> None:
        newer = [
            each
            for each in self
            if self._shown[each.name] != self._stored[each.name] and not each.field.disabled
        ]
        # A new secret belongs with the address that this page showed, so nothing merges with it.
        has_secret = any(
            each.data and isinstance(each.field.widget, forms.PasswordInput) for each in self
        )
        kept = [each for each in newer if not (has_secret or self._is_edited(each))]
        for each in kept:
            each.field.disabled = True  # Django then cleans the stored value instead.
        super().full_clean()
        changed = self.changed_data if self.is_bound else []
        for each in newer:
            each.field.disabled = False
            if each.name in changed:
                self.add_error(each.name, CONFLICT)
                self._shown[each.name] = self._stored[each.name]

    def _is_edited(self, each: forms.BoundField) -> bool:
        try:
            shown = each.field.to_python(self._shown[each.name])
        except forms.ValidationError:
            return True
        # Browsers send every line break as CRLF.
        sent = each.data.replace("\r\n", "\n") if isinstance(each.data, str) else each.data
        return each.field.has_changed(shown, sent)


class MergingModelForm(MergingForm, forms.ModelForm[Any]):
    pass
