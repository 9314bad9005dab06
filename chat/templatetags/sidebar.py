from django import template
from django.contrib.auth.models import User

from chat import listing

register = template.Library()


@register.inclusion_tag("sidebar/list.html")
def recent_conversations(user: User) -> dict[str, listing.Listing]:
    return {"listing": listing.listing(user.pk)}
