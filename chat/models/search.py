"""What search knows. Migration 0002 puts the database's own full-text index over `terms`."""

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.dispatch import receiver


class TermsField(models.TextField[str, str]):
    """Words from `search.words`, between spaces. Neither database interprets them further."""

    def db_type(self, connection: BaseDatabaseWrapper) -> str:
        return "tsvector" if connection.vendor == "postgresql" else "text"


class MessageEntry(models.Model):
    message = models.OneToOneField("Message", models.CASCADE, primary_key=True, related_name="+")
    terms = TermsField()

    def __str__(self) -> str:
        return f"Search entry for message {self.pk}"


class TitleEntry(models.Model):
    conversation = models.OneToOneField("Conversation", models.CASCADE, related_name="+")
    terms = TermsField()

    def __str__(self) -> str:
        return f"Search entry for title {self.pk}"


class Erasure(models.Model):
    """Rows were erased, and the database's files may still hold traces of their text."""

    def __str__(self) -> str:
        return f"Erasure {self.pk}"


@receiver(connection_created)
def _zero_freed_pages(connection: BaseDatabaseWrapper, **_: object) -> None:
    """Most builds of SQLite leave a deleted row's bytes in the file unless told otherwise."""
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA secure_delete = ON")
