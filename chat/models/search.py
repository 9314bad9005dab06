"""What search knows. Migration 0002 puts the database's own full-text index over `terms`."""

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper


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
