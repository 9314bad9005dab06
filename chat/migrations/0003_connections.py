"""The connection moves from the site's settings to a row of its own."""

import os
import re
from urllib.parse import urlsplit

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import chat.claude.endpoint
import chat.models.fields


def move_connection(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """What was learnt from refusals is left behind, since some of it was learnt wrongly."""
    rows = apps.get_model("chat", "ConnectionSettings").objects
    sites = apps.get_model("chat", "SiteSettings").objects
    site, in_use = sites.first(), None
    declared = {"typed_models": site.typed_models, "unsupported": site.lacks} if site else {}
    # Asked of the database, because a key that cannot be decrypted reads as empty.
    if sites.exclude(api_key="", base_url="").exists():
        in_use = rows.create(
            name=urlsplit(site.base_url).netloc[:100] or "Anthropic",
            base_url=site.base_url,
            api_key=site.api_key,
            extra_headers=site.extra_headers,
            **declared,
        )
    if site and site.use_simulator:
        rows.create(name="Simulator", platform="simulator", is_default=True)
        in_use = None
    if site or apps.get_model("chat", "Conversation").objects.exists():
        is_set = os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_BASE_URL")
        row = rows.create(from_environment=True, **declared)
        in_use = row if is_set else in_use
    apps.get_model("chat", "Conversation").objects.update(connection=in_use)


def hide_proxy_passwords(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A proxy's refusal was stored with its address, password and all."""
    messages = apps.get_model("chat", "Message").objects
    for pk, failure in messages.exclude(failure=None).values_list("pk", "failure").iterator():
        if (diagnosis := failure.get("diagnosis")) and "@" in diagnosis.get("message", ""):
            diagnosis["message"] = re.sub(r"(?<=://)[^/\s]*@", "", diagnosis["message"])
            messages.filter(pk=pk).update(failure=failure)
    if schema_editor.connection.vendor == "postgresql":  # It alters no table with checks pending.
        schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0002_search_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="ConnectionSettings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=100)),
                (
                    "platform",
                    models.CharField(
                        choices=[
                            (chat.claude.endpoint.Platform["ANTHROPIC"], "Anthropic"),
                            (chat.claude.endpoint.Platform["BEDROCK"], "Amazon Bedrock"),
                            (chat.claude.endpoint.Platform["MANTLE"], "Amazon Bedrock Mantle"),
                            (chat.claude.endpoint.Platform["VERTEX"], "Google Vertex AI"),
                            (chat.claude.endpoint.Platform["FOUNDRY"], "Microsoft Foundry"),
                            (chat.claude.endpoint.Platform["SIMULATOR"], "Simulator"),
                        ],
                        default="anthropic",
                        max_length=20,
                    ),
                ),
                ("from_environment", models.BooleanField(default=False)),
                ("is_default", models.BooleanField(default=False)),
                ("is_enabled", models.BooleanField(default=True)),
                ("is_removed", models.BooleanField(default=False)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("base_url", models.CharField(blank=True, max_length=500, verbose_name="base URL")),
                ("api_key", chat.models.fields.SecretField(blank=True, verbose_name="API key")),
                ("extra_headers", chat.models.fields.SecretField(blank=True)),
                ("workspace_id", models.CharField(blank=True, max_length=100)),
                ("region", models.CharField(blank=True, max_length=40)),
                ("project", models.CharField(blank=True, max_length=100)),
                ("resource", models.CharField(blank=True, max_length=64)),
                ("access_key_id", models.CharField(blank=True, max_length=128)),
                ("session_token", chat.models.fields.SecretField(blank=True)),
                ("uses_chain", models.BooleanField(default=False)),
                ("is_hosted_on_anthropic", models.BooleanField(default=False)),
                ("typed_models", models.TextField(blank=True)),
                ("unsupported", models.JSONField(blank=True, default=list)),
                ("fingerprint", models.CharField(blank=True, max_length=64)),
                ("listed_at", models.DateTimeField(blank=True, null=True)),
                ("test_failure", models.TextField(blank=True)),
                ("learnt", models.JSONField(blank=True, default=dict)),
                ("listing", models.TextField(default="[]")),
            ],
            options={
                "verbose_name": "connection",
                "ordering": ["-is_default", "pk"],
            },
        ),
        migrations.AddField(
            model_name="charge",
            name="surcharge",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddConstraint(
            model_name="connectionsettings",
            constraint=models.UniqueConstraint(
                models.F("name"),
                condition=models.Q(("from_environment", False), ("is_removed", False)),
                name="one_connection_of_a_name",
            ),
        ),
        migrations.AddConstraint(
            model_name="connectionsettings",
            constraint=models.UniqueConstraint(
                models.F("platform"),
                condition=models.Q(("from_environment", True)),
                name="one_from_the_environment",
            ),
        ),
        migrations.AddField(
            model_name="charge",
            name="connection",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="chat.connectionsettings",
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="connection",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="chat.connectionsettings",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="connection",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="chat.connectionsettings",
            ),
        ),
        migrations.AddField(
            model_name="remotefile",
            name="connection",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="chat.connectionsettings",
            ),
        ),
        migrations.RunPython(move_connection, migrations.RunPython.noop),
        migrations.RunPython(hide_proxy_passwords, migrations.RunPython.noop),
        migrations.DeleteModel(
            name="KnownServer",
        ),
        migrations.RemoveField(
            model_name="sitesettings",
            name="api_key",
        ),
        migrations.RemoveField(
            model_name="sitesettings",
            name="base_url",
        ),
        migrations.RemoveField(
            model_name="sitesettings",
            name="extra_headers",
        ),
        migrations.RemoveField(
            model_name="sitesettings",
            name="lacks",
        ),
        migrations.RemoveField(
            model_name="sitesettings",
            name="typed_models",
        ),
        migrations.RemoveField(
            model_name="sitesettings",
            name="use_simulator",
        ),
    ]
