from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import chat.models.fields


def convert(apps: Any, schema_editor: Any) -> None:
    """Ticked tools are allowed by name, until the first listing ties each to its definition."""
    servers = apps.get_model("chat", "McpServer").objects
    for pk, ticked in list(servers.values_list("pk", "allowed_tools")):
        servers.filter(pk=pk).update(was_connector=True, allowed_tools=dict.fromkeys(ticked, ""))


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0012_endpoint"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveField(
            model_name="mcpserver",
            name="offered_tools",
        ),
        migrations.AddField(
            model_name="mcpserver",
            name="asks_for_sign_in",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="mcpserver",
            name="blocked_tools",
            field=models.JSONField(default=list, editable=False),
        ),
        migrations.AddField(
            model_name="mcpserver",
            name="client_id",
            field=models.CharField(blank=True, max_length=500, verbose_name="OAuth client id"),
        ),
        migrations.AddField(
            model_name="mcpserver",
            name="client_secret",
            field=chat.models.fields.SecretField(blank=True),
        ),
        migrations.AddField(
            model_name="mcpserver",
            name="is_from_file",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="mcpserver",
            name="listed_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="mcpserver",
            name="registration",
            field=chat.models.fields.SecretField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name="mcpserver",
            name="tools",
            field=chat.models.fields.VerbatimJSONField(default=list, editable=False),
        ),
        migrations.AddField(
            model_name="mcpserver",
            name="was_connector",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AlterField(
            model_name="mcpserver",
            name="allowed_tools",
            field=models.JSONField(default=dict, editable=False),
        ),
        migrations.AlterField(
            model_name="mcpserver",
            name="name",
            field=models.CharField(max_length=50, unique=True),
        ),
        migrations.AlterField(
            model_name="mcpserver",
            name="url",
            field=models.CharField(max_length=500, verbose_name="address"),
        ),
        migrations.CreateModel(
            name="McpSignIn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tools", chat.models.fields.VerbatimJSONField(default=list, editable=False)),
                ("listed_at", models.DateTimeField(editable=False, null=True)),
                ("access_token", chat.models.fields.SecretField(blank=True)),
                ("refresh_token", chat.models.fields.SecretField(blank=True)),
                ("client", chat.models.fields.SecretField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sign_ins",
                        to="chat.mcpserver",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mcp_sign_ins",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("user"), models.F("server"), name="signed_in_once"
                    )
                ],
            },
        ),
        migrations.RunPython(convert, migrations.RunPython.noop),
    ]
