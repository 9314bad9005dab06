from typing import Any

from django.contrib.auth.management.commands import createsuperuser

from chat.accounts import stored_username


class Command(createsuperuser.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        if not options["interactive"]:
            options["email"] = options["email"] or ""  # Accounts here need no address.
        super().handle(*args, **options)

    def _validate_username(self, username: str, *args: str) -> str | None:
        # Signing in ignores case, so “Ann” and “ann” would lock each other out.
        return super()._validate_username(stored_username(username) or username, *args)  # type: ignore[misc,no-any-return]
