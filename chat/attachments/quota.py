"""How much each member stores, and may store."""

from django.db.models import Sum
from django.template.defaultfilters import filesizeformat

from chat.attachments import disk
from chat.models import Attachment, Conversation, Preferences, SiteSettings

GIGABYTE = 1024**3


def allowed(owner_id: int) -> int:
    own = Preferences.of(owner_id).storage_quota
    return int((SiteSettings.load().storage_quota if own is None else own) * GIGABYTE)


def used(owner_id: int) -> int:
    """The bytes of their files, each counted once, and of what they imported or forked."""
    files = Attachment.objects.filter(owner_id=owner_id)
    different = files.values("sha256", "original_sha256", "stored_size").distinct()
    copies = Conversation.objects.filter(owner_id=owner_id, copied_size__gt=0)
    sums = different.aggregate(n=Sum("stored_size")), copies.aggregate(n=Sum("copied_size"))
    return sum(int(each["n"] or 0) for each in sums)


def summary(owner_id: int) -> str:
    return f"{filesizeformat(used(owner_id))} of {filesizeformat(allowed(owner_id))}"


def check(owner_id: int, size: int) -> None:
    """Raises `NoRoom` unless this many more bytes fit both the member's quota and the disk."""
    if used(owner_id) + size > allowed(owner_id):
        raise disk.NoRoom(
            f"There is no room for this in your storage: you use {summary(owner_id)}. Delete "
            "conversations or project files, or ask an administrator for more."
        )
    disk.check_room(size)
