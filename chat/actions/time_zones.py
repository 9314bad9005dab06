"""Claude is told the date where the person is, so their browser's time zone is kept."""

from chat.actions.accounts import set_preferences
from chat.models import Preferences
from chat.models.people import zone_named


def follow_browser(user_id: int, name: str) -> None:
    stored = Preferences.objects.filter(user_id=user_id, time_zone=name)
    if zone_named(name) and not stored.exists():
        set_preferences(user_id, time_zone=name)
