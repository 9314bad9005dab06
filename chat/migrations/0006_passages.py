"""Search moves from whole messages to passages. The server fills the new index while it runs.

SQLite drops a table's triggers when Django rebuilds the table, so a later migration that alters
`Passage` must create them again.
"""

from importlib import import_module

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import chat.models.search

old_index = import_module("chat.migrations.0002_search_index")

QUEUE = [
    """
    INSERT INTO chat_unindexed (message_id, problem)
    SELECT m.id, '' FROM chat_message m JOIN chat_conversation c ON c.id = m.conversation_id
    WHERE m.role <> 'note' AND NOT c.is_temporary
    """,
    """
    INSERT INTO chat_unindexed (file_id, problem)
    SELECT id, '' FROM chat_attachment WHERE kind IN ('text', 'pdf') AND id IN (
        SELECT attachment_id FROM chat_project_files
        UNION
        SELECT f.attachment_id FROM chat_message_files f
        JOIN chat_message m ON m.id = f.message_id
        JOIN chat_conversation c ON c.id = m.conversation_id WHERE NOT c.is_temporary
    )
    """,
]


def create_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in old_index.CREATE[editor.connection.vendor]:
        editor.execute(statement.format(table="chat_passage", key="id"))


def drop_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in old_index.DROP[editor.connection.vendor]:
        editor.execute(statement.format(table="chat_passage"))


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0005_invitation_made_by"),
    ]

    operations = [
        migrations.RunPython(old_index.drop, old_index.create),
        migrations.AddField(
            model_name="erasure",
            name="holder",
            field=models.UUIDField(null=True),
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("scope", models.CharField(max_length=20)),
                ("holder", models.UUIDField()),
                ("message_id", models.BigIntegerField(default=0)),
                ("position", models.PositiveIntegerField(default=0)),
                ("number", models.PositiveIntegerField(default=0)),
                ("page", models.PositiveIntegerField(default=0)),
                ("written_at", models.DateTimeField()),
                ("text", models.TextField()),
                ("terms", chat.models.search.TermsField()),
            ],
            options={
                "indexes": [
                    models.Index(models.F("scope"), models.F("written_at"), name="passage_scope")
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("holder", "position", "message_id", "number"),
                        name="one_passage_per_place",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Unindexed",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("problem", models.CharField(blank=True, max_length=200)),
                (
                    "file",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="chat.attachment",
                    ),
                ),
                (
                    "message",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="chat.message",
                    ),
                ),
            ],
        ),
        migrations.DeleteModel(
            name="MessageEntry",
        ),
        migrations.DeleteModel(
            name="TitleEntry",
        ),
        migrations.RunPython(create_index, drop_index),
        migrations.RunSQL([*QUEUE], migrations.RunSQL.noop),
    ]
