from django import template
from django.contrib.auth.models import User

from chat.conversations import sidebar

register = template.Library()


@register.inclusion_tag("sidebar/list.html")
def recent_conversations(user: User) -> dict[str, object]:
    return {"listing": sidebar.listing(user.pk), "listed_projects": sidebar.projects(user.pk)}
