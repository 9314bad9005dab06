from django.contrib.auth.models import User
from django.db.models import QuerySet

from chat.models import Preferences, SiteSettings


def administrators() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True)


def strips_thinking(preferences: Preferences, site: SiteSettings) -> bool:
    """Whether a thinking error is repaired without a click. A person's own choice wins."""
    own = preferences.strip_thinking_on_error
    return site.strip_thinking_on_error if own is None else own
