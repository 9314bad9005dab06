from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from chat import connections
from chat.models import Preferences


def site(request: HttpRequest) -> dict[str, object]:
    """What the frame of every page shows."""

    def theme() -> str:
        return Preferences.of(request.user.pk).theme if request.user.pk else ""

    return {
        "theme": SimpleLazyObject(theme),
        "uses_simulator": SimpleLazyObject(connections.uses_simulator),
    }
