from collections.abc import Iterator
from typing import Any

from django import forms

from chat import connection
from chat.actions.site import read_base_url, read_headers
from chat.admin.secrets import KEPT, ReadField, SecretLines, ask_again, secret_field
from chat.admin.wording import FEATURES
from chat.claude.endpoint import ANTHROPIC_URL
from chat.models import SiteSettings

LONGEST_MODEL_ID = 200
LONGEST_RETENTION = 36_500
CONNECTION = ("use_simulator", "key", "remove_key", "base_url", "headers", "remove_headers")
SECTIONS = {
    "connection": CONNECTION,
    "gateway": ("typed_models", "lacks"),
    "models": ("default_model", "allowed_models"),
    "replies": ("system_prompt", "strip_thinking_on_error", "fallback_on_refusal"),
    "tools": ("web_search", "web_fetch", "code_execution"),
    "caps": ("personal_cap", "site_cap"),
    "privacy": ("public_shares", "retention_days"),
}


def _cap(label: str, help_text: str) -> forms.DecimalField:
    return forms.DecimalField(
        label=label,
        help_text=help_text,
        required=False,
        min_value=0,
        max_digits=10,
        decimal_places=2,
    )


def _switch(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


class SettingsForm(forms.ModelForm[SiteSettings]):
    """The secrets' fields are not named after the model's, so no stored one can fill them."""

    use_simulator = _switch(
        "Use the simulator", "Canned replies that cost nothing. A stored key is kept for later."
    )
    key = secret_field("API key", "Stored encrypted, and never shown again.")
    remove_key = _switch("Remove the stored key")
    base_url = ReadField(
        read_base_url,
        label="Base URL",
        help_text="Empty for Anthropic, or any server that speaks the Messages API. Changing it "
        "asks for the key again.",
        widget=forms.URLInput({"placeholder": ANTHROPIC_URL, "autocomplete": "off"}),
    )
    headers = ReadField(
        read_headers,
        label="Extra headers",
        help_text="For a gateway: one “Name: value” a line, kept like the key. What you enter "
        "replaces all the stored ones.",
        widget=SecretLines({"rows": 2, "autocomplete": "off", "spellcheck": "false"}),
    )
    remove_headers = _switch("Remove the stored headers")
    typed_models = forms.CharField(
        help_text="One model id a line, for a server that lists none, or a model that it omits.",
        required=False,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
    )
    lacks = forms.MultipleChoiceField(
        label="This server does not support",
        help_text="What you tick is never sent or offered.",
        choices=list(FEATURES.items()),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    default_model = forms.ChoiceField(help_text="New chats start with it.", required=False)
    allowed_models = forms.MultipleChoiceField(
        help_text="With none ticked, people may use every model, new ones included.",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    system_prompt = forms.CharField(
        label="Default system prompt",
        help_text="For new conversations. Existing ones keep the prompt that they began with.",
        required=False,
        widget=forms.Textarea({"rows": 6}),
    )
    strip_thinking_on_error = _switch(
        "Strip thinking on error",
        "Automatically retry without thinking blocks when the API rejects modified thinking "
        "content. This is the site’s default; a person’s own choice wins.",
    )
    fallback_on_refusal = _switch(
        "Fall back on a refusal",
        "When a model declines, Anthropic tries another one, at that model’s price.",
    )
    web_search = _switch("Web search", "Each search is charged on top of the tokens.")
    web_fetch = _switch("Web fetch", "Claude opens addresses that appear in the conversation.")
    code_execution = _switch("Code execution", "Claude runs code in Anthropic’s sandbox.")
    personal_cap = _cap(
        "Cap for each person, in dollars",
        "Empty for none. A cap on someone’s own page under Users wins over this one.",
    )
    site_cap = _cap("Cap for the whole site, in dollars", "Empty for none.")
    public_shares = _switch(
        "Allow public share links", "Otherwise only people who are signed in can open a share."
    )
    retention_days = forms.IntegerField(
        label="Delete conversations after this many idle days",
        help_text="Empty keeps them for ever. It applies to everyone’s existing conversations "
        "too, and cannot be undone.",
        required=False,
        min_value=1,
        max_value=LONGEST_RETENTION,
    )

    class Meta:
        model = SiteSettings
        fields = [
            name for names in SECTIONS.values() for name in names if hasattr(SiteSettings, name)
        ]

    def __init__(self, data: Any, site: SiteSettings, *, read_only: bool) -> None:
        super().__init__(data, instance=site, label_suffix="")
        self.left_simulator = False
        self._offer_models(connection.current(site))
        self._describe_secrets(site)
        if connection.from_environment():
            for name in CONNECTION:
                self.fields.pop(name, None)
        for field in self.fields.values():
            field.disabled = read_only

    def _offer_models(self, current: connection.Connection) -> None:
        site = current.site
        names = {model.id: model.name for model in current.all_models}
        # A stored choice stays on the page, or saving would drop it unasked.
        for model_id in filter(None, [site.default_model, *site.allowed_models]):
            names.setdefault(model_id, f"{model_id} (not offered by this server)")
        choices = list(names.items())
        automatic = ("", "Automatic: the newest Opus, or else the first model")
        for name, offered in ("default_model", [automatic, *choices]), ("allowed_models", choices):
            field = self.fields[name]
            assert isinstance(field, forms.ChoiceField)
            field.choices = offered

    def _describe_secrets(self, site: SiteSettings) -> None:
        if site.api_key:
            self.fields["key"].widget.attrs["placeholder"] = KEPT
        else:
            del self.fields["remove_key"]
        if names := [name for name, _ in connection.stored_endpoint(site).headers]:
            kept = f"Stored: {', '.join(names)}. Leave empty to keep them."
            self.fields["headers"].widget.attrs["placeholder"] = kept
        else:
            del self.fields["remove_headers"]

    def sections(self) -> dict[str, list[forms.BoundField]]:
        def shown(names: tuple[str, ...]) -> Iterator[forms.BoundField]:
            return (self[name] for name in names if name in self.fields)

        return {section: list(shown(names)) for section, names in SECTIONS.items()}

    def clean_typed_models(self) -> str:
        model_ids = dict.fromkeys(self.cleaned_data["typed_models"].replace(",", " ").split())
        if any(len(model_id) > LONGEST_MODEL_ID for model_id in model_ids):
            raise forms.ValidationError(f"A model id has {LONGEST_MODEL_ID} characters at most.")
        return "\n".join(model_ids)

    def clean_system_prompt(self) -> str:
        return str(self.cleaned_data["system_prompt"]).replace("\r\n", "\n")

    def clean(self) -> None:
        data = self.cleaned_data
        allowed, default = data.get("allowed_models"), data.get("default_model")
        if allowed and default and default not in allowed:
            self.add_error("default_model", "Tick this model as allowed too, or choose another.")
        if "key" in self.fields:
            self._clean_connection(data, self.instance)
        if self.errors:
            self.forget_secrets()

    def _clean_connection(self, data: dict[str, Any], site: SiteSettings) -> None:
        key, headers = data.get("key"), data.get("headers")
        if data.get("base_url", site.base_url) != site.base_url:
            if key == "" and not data.get("remove_key"):
                self.add_error(
                    "key",
                    "The base URL has changed, so enter the key for the new server. If it needs "
                    "none, any word will do.",
                )
            if not site.extra_headers:
                site.extra_headers = ""  # Unreadable ones must not follow the address either.
            elif headers == "" and not data.get("remove_headers"):
                self.add_error(
                    "headers",
                    "The base URL has changed. Enter the headers again, or tick “Remove the "
                    "stored headers”.",
                )
        if key or data.get("remove_key"):
            site.api_key = key or ""
        if headers or data.get("remove_headers"):
            site.extra_headers = headers or ""
        if key and site.use_simulator and data["use_simulator"]:
            # Whoever pastes a key while the simulator is on wants to use the key.
            data["use_simulator"], self.left_simulator = False, True

    def forget_secrets(self) -> None:
        ask_again(self, "key", "headers")
