import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import chat.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="KnownServer",
            fields=[
                ("fingerprint", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("listing", models.TextField(default="[]")),
                ("listed_at", models.DateTimeField(null=True)),
                ("lacks", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="McpServer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(unique=True)),
                ("url", models.URLField(max_length=500, verbose_name="address")),
                ("token", chat.models.fields.SecretField(blank=True)),
                ("offered_tools", models.JSONField(blank=True, default=list)),
                ("allowed_tools", models.JSONField(blank=True, default=list)),
            ],
            options={
                "verbose_name": "MCP server",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Preferences",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("strip_thinking_on_error", models.BooleanField(blank=True, null=True)),
                ("instructions", models.TextField(blank=True)),
                (
                    "theme",
                    models.CharField(
                        blank=True,
                        choices=[("", "Follow the system"), ("light", "Light"), ("dark", "Dark")],
                        max_length=5,
                    ),
                ),
                ("tools", models.JSONField(blank=True, default=list)),
                (
                    "monthly_cap",
                    models.DecimalField(blank=True, decimal_places=2, max_digits=10, null=True),
                ),
            ],
            options={
                "verbose_name_plural": "preferences",
            },
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("image", "Image"),
                            ("pdf", "Pdf"),
                            ("text", "Text"),
                            ("other", "Other"),
                        ],
                        max_length=5,
                    ),
                ),
                ("sha256", models.CharField(db_index=True, max_length=64)),
                ("media_type", models.CharField(max_length=100)),
                ("size", models.PositiveBigIntegerField()),
                ("pages", models.PositiveIntegerField(default=1)),
                ("original_sha256", models.CharField(blank=True, db_index=True, max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=200)),
                ("has_final_title", models.BooleanField(default=False)),
                ("system", chat.models.fields.VerbatimJSONField(default=str)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("effort", models.CharField(blank=True, max_length=10)),
                ("instructions", models.TextField(blank=True)),
                ("tools", models.JSONField(blank=True, default=list)),
                ("is_pinned", models.BooleanField(default=False)),
                ("is_archived", models.BooleanField(default=False)),
                ("is_temporary", models.BooleanField(default=False)),
                ("deleted_at", models.DateTimeField(blank=True, null=True)),
                ("imported_from", models.CharField(blank=True, max_length=40)),
                ("import_key", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversations",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                (
                    "role",
                    models.CharField(
                        choices=[("user", "User"), ("assistant", "Assistant"), ("note", "Note")],
                        max_length=9,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("done", "Done"),
                            ("stopped", "Stopped"),
                            ("failed", "Failed"),
                            ("interrupted", "Interrupted"),
                        ],
                        default="done",
                        max_length=11,
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0)),
                ("send_id", models.UUIDField(null=True, unique=True)),
                ("is_imported", models.BooleanField(default=False)),
                ("import_key", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("stop_reason", models.CharField(blank=True, max_length=50)),
                ("container", models.CharField(blank=True, max_length=200)),
                ("context_tokens", models.PositiveIntegerField(default=0)),
                ("lease", models.UUIDField(null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                ("context", chat.models.fields.VerbatimJSONField(default=dict)),
                ("notices", chat.models.fields.VerbatimJSONField(default=list)),
                ("failure", chat.models.fields.VerbatimJSONField(null=True)),
                ("usage", chat.models.fields.VerbatimJSONField(default=dict)),
                ("generated", chat.models.fields.VerbatimJSONField(default=dict)),
                ("blocks", chat.models.fields.VerbatimJSONField(default=list)),
                ("html_version", models.PositiveIntegerField(default=0)),
                ("html", models.TextField(blank=True)),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="chat.conversation",
                    ),
                ),
                (
                    "files",
                    models.ManyToManyField(
                        blank=True, related_name="messages", to="chat.attachment"
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="children",
                        to="chat.message",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="conversation",
            name="leaf",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="chat.message",
            ),
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("events", models.BinaryField()),
                (
                    "message",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="checkpoints",
                        to="chat.message",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("instructions", models.TextField(blank=True)),
                ("import_key", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "files",
                    models.ManyToManyField(
                        blank=True, related_name="projects", to="chat.attachment"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="projects",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="conversation",
            name="project",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="conversations",
                to="chat.project",
            ),
        ),
        migrations.CreateModel(
            name="QueuedPrompt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("send_id", models.UUIDField(unique=True)),
                ("blocks", chat.models.fields.VerbatimJSONField()),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="queue",
                        to="chat.conversation",
                    ),
                ),
                (
                    "files",
                    models.ManyToManyField(
                        blank=True, related_name="queued_prompts", to="chat.attachment"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="RemoteFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file_id", models.CharField(max_length=200, unique=True)),
                ("server", models.CharField(max_length=64)),
                (
                    "conversations",
                    models.ManyToManyField(related_name="remote_files", to="chat.conversation"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Repair",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=20)),
                ("cause", models.CharField(blank=True, max_length=30)),
                (
                    "asked_by",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("preference", "Preference"),
                            ("site", "Site"),
                        ],
                        max_length=10,
                    ),
                ),
                ("request_id", models.CharField(blank=True, max_length=100)),
                ("is_carried_over", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("api_error", chat.models.fields.VerbatimJSONField(default=str)),
                ("details", chat.models.fields.VerbatimJSONField()),
                (
                    "message",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="repairs",
                        to="chat.message",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="SavedPrompt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=60)),
                ("text", models.TextField()),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="prompts",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="SiteSettings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("use_simulator", models.BooleanField(default=False)),
                ("api_key", chat.models.fields.SecretField(blank=True, verbose_name="API key")),
                ("base_url", models.CharField(blank=True, max_length=500, verbose_name="base URL")),
                ("extra_headers", chat.models.fields.SecretField(blank=True)),
                ("typed_models", models.TextField(blank=True)),
                ("lacks", models.JSONField(blank=True, default=list)),
                ("default_model", models.CharField(blank=True, max_length=200)),
                ("allowed_models", models.JSONField(blank=True, default=list)),
                (
                    "system_prompt",
                    models.TextField(
                        blank=True,
                        default="You are Claude, talking with a person in Threadmend, a chat that shows Markdown, tables, LaTeX maths and Mermaid diagrams. When you make a web page, a small app or a drawing, give it as one self-contained `html` or `svg` code block that loads nothing from the network: the person can open it beside the chat.",
                        verbose_name="default system prompt",
                    ),
                ),
                ("strip_thinking_on_error", models.BooleanField(default=False)),
                ("fallback_on_refusal", models.BooleanField(default=False)),
                ("web_search", models.BooleanField(default=True)),
                ("web_fetch", models.BooleanField(default=True)),
                ("code_execution", models.BooleanField(default=True)),
                (
                    "site_cap",
                    models.DecimalField(blank=True, decimal_places=2, max_digits=10, null=True),
                ),
                (
                    "personal_cap",
                    models.DecimalField(blank=True, decimal_places=2, max_digits=10, null=True),
                ),
                ("public_shares", models.BooleanField(default=False)),
                ("retention_days", models.PositiveIntegerField(blank=True, null=True)),
            ],
            options={
                "verbose_name": "site settings",
                "verbose_name_plural": "site settings",
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("pk", 1)), name="one_site")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                models.F("conversation"),
                models.F("position"),
                models.F("parent"),
                name="message_tree",
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(
                models.F("conversation"),
                condition=models.Q(("state", "running")),
                name="one_running_reply",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                models.F("owner"),
                models.F("is_pinned"),
                models.F("updated_at"),
                name="conversation_list",
            ),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(
                models.F("owner"),
                models.F("import_key"),
                condition=models.Q(("import_key", ""), _negated=True),
                name="imported_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="savedprompt",
            constraint=models.UniqueConstraint(
                models.F("owner"), models.F("name"), name="one_prompt_per_name"
            ),
        ),
    ]
