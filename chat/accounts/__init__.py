"""Who has an account, and how they get one."""

from chat.accounts.invitations import first_run_link, open_invitation
from chat.accounts.people import administrators, stored_username, strips_thinking

__all__ = [
    "administrators",
    "first_run_link",
    "open_invitation",
    "stored_username",
    "strips_thinking",
]
