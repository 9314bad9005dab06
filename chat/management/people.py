from django.contrib.auth.models import User
from django.core.management.base import CommandError
from django.db import DatabaseError


def user_id_of(username: str) -> int:
    try:
        return User.objects.values_list("pk", flat=True).get(username=username)
    except User.DoesNotExist:
        raise CommandError(f"There is no user named {username}.") from None
    except DatabaseError as error:
        raise CommandError(f"The site's database cannot be read ({error}). Is it set up?") from None
