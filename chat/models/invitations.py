import uuid
from datetime import datetime, timedelta

from django.conf import settings
from django.core.signing import Signer
from django.db import models
from django.urls import reverse
from django.utils import timezone

LIFETIME = timedelta(days=7)


def _expiry() -> datetime:
    return timezone.now() + LIFETIME


class Invitation(models.Model):
    """A link that makes one account. It is signed, so a copy of the database does not give it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    note = models.CharField(
        "who it is for", max_length=100, blank=True, help_text="Only administrators see this."
    )
    email = models.EmailField(
        "e-mail address",
        blank=True,
        help_text="Optional. Lets them reset their password by mail; the link is not sent there.",
    )
    makes_administrator = models.BooleanField("administrator", default=False)
    made_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, editable=False, related_name="+"
    )
    is_first_run = models.BooleanField(default=False, editable=False)
    expires_at = models.DateTimeField("expires", default=_expiry, editable=False)

    class Meta:
        ordering = ["-expires_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["is_first_run"], condition=models.Q(is_first_run=True), name="one_first_run"
            )
        ]

    def __str__(self) -> str:
        return f"Invitation for {self.note or self.email or 'someone'}"

    @staticmethod
    def signer() -> Signer:
        return Signer(salt="invitation", sep=".")

    @property
    def path(self) -> str:
        return reverse("join", args=[self.signer().sign(self.pk.hex)])
