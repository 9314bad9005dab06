"""Short ways to put calls through the gate."""

from chat import connections, usage
from chat.models import SiteSettings

OPUS = "claude-opus-5-6"
A_DOLLAR = {"input_tokens": 125_000, "output_tokens": 25_000}  # At Opus's price.


def configure(**settings):
    SiteSettings.objects.update_or_create(settings, pk=1)


def start(user, model=OPUS, *, purpose="reply", chat=None, input_tokens=1000, max_tokens=128_000):
    return usage.open_call(
        connection=connections.current(),
        user_id=user.pk,
        model_id=model,
        purpose=purpose,
        conversation_id=chat,
        input_tokens=input_tokens,
        max_tokens=max_tokens,
    )


def pay(user, reported=A_DOLLAR, model=OPUS, **options):
    return usage.close_call(start(user, model, **options), usage=reported)
