from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from chat import connection
from chat.models import Preferences, SiteSettings


def site(request: HttpRequest) -> dict[str, object]:
    """What the frame of every page shows."""

    def theme() -> str:
        return Preferences.of(request.user.pk).theme if request.user.pk else ""

    def uses_simulator() -> bool:
        return connection.configured(SiteSettings.load()).source == "simulator"

    return {"theme": SimpleLazyObject(theme), "uses_simulator": SimpleLazyObject(uses_simulator)}
