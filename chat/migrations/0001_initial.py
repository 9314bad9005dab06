import uuid
from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import chat.models.fields
import chat.models.files
import chat.models.invitations
import chat.models.search
import chat.models.shares


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
        ),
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
                ("stopped_lease", models.UUIDField(null=True)),
                ("context", chat.models.fields.VerbatimJSONField(default=dict)),
                ("notices", chat.models.fields.VerbatimJSONField(default=list)),
                ("failure", chat.models.fields.VerbatimJSONField(null=True)),
                ("usage", chat.models.fields.VerbatimJSONField(default=dict)),
                ("generated", chat.models.fields.VerbatimJSONField(default=dict)),
                ("blocks", chat.models.fields.VerbatimJSONField(default=list)),
                ("html_version", models.PositiveIntegerField(default=0)),
                ("html", models.TextField(blank=True)),
            ],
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
            name="Price",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(max_length=200, unique=True, verbose_name="model id")),
                (
                    "input",
                    models.DecimalField(
                        decimal_places=4,
                        max_digits=8,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="input",
                    ),
                ),
                (
                    "output",
                    models.DecimalField(
                        decimal_places=4,
                        max_digits=8,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="output",
                    ),
                ),
                (
                    "cache_read",
                    models.DecimalField(
                        decimal_places=4,
                        max_digits=8,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="cache read",
                    ),
                ),
                (
                    "cache_write",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        help_text="Empty: 1.25 times the input.",
                        max_digits=8,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="cache write, 5 minutes",
                    ),
                ),
                (
                    "cache_write_hour",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        help_text="Empty: twice the input.",
                        max_digits=8,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="cache write, 1 hour",
                    ),
                ),
                (
                    "searches",
                    models.DecimalField(
                        decimal_places=4,
                        default=Decimal("10"),
                        max_digits=8,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="1,000 web searches",
                    ),
                ),
                (
                    "long_prompt_tokens",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="In tokens. Empty: one price for every length.",
                        null=True,
                        verbose_name="a prompt is long above",
                    ),
                ),
                (
                    "long_prompt_factor",
                    models.DecimalField(
                        decimal_places=4,
                        default=Decimal("1"),
                        max_digits=8,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="token prices are then multiplied by",
                    ),
                ),
            ],
            options={
                "ordering": ["model"],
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
                ("note", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "review_at",
                    models.DateTimeField(db_index=True, default=chat.models.files.next_review),
                ),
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
            name="DailyTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("input", models.BigIntegerField(default=0)),
                ("output", models.BigIntegerField(default=0)),
                ("cache_read", models.BigIntegerField(default=0)),
                ("cache_write", models.BigIntegerField(default=0)),
                ("searches", models.BigIntegerField(default=0)),
                ("cost", models.BigIntegerField(default=0)),
                ("saved", models.BigIntegerField(default=0)),
                ("is_simulated", models.BooleanField(default=False)),
                ("calls", models.BigIntegerField(default=0)),
                ("estimates", models.BigIntegerField(default=0)),
                ("unpriced", models.BigIntegerField(default=0)),
                ("day", models.DateField()),
                ("model", models.CharField(max_length=200)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("day", "model", "is_simulated"), name="one_daily_total"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ErrorRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="when"
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=200)),
                ("cause", models.CharField(max_length=30)),
                ("request_id", models.CharField(blank=True, max_length=100)),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "error",
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="ImportJob",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("choosing", "Choosing"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="running",
                        max_length=8,
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("account", models.TextField(blank=True)),
                ("percent", models.PositiveSmallIntegerField(default=0)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("error", chat.models.fields.VerbatimJSONField(default=str)),
                ("accounts", chat.models.fields.VerbatimJSONField(default=list)),
                ("report", chat.models.fields.VerbatimJSONField(default=dict)),
                (
                    "owner",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "note",
                    models.CharField(
                        blank=True,
                        help_text="Only administrators see this.",
                        max_length=100,
                        verbose_name="who it is for",
                    ),
                ),
                (
                    "email",
                    models.EmailField(
                        blank=True,
                        help_text="Optional. Lets them reset their password by mail; the link is not sent there.",
                        max_length=254,
                        verbose_name="e-mail address",
                    ),
                ),
                (
                    "makes_administrator",
                    models.BooleanField(default=False, verbose_name="administrator"),
                ),
                ("is_first_run", models.BooleanField(default=False, editable=False)),
                (
                    "expires_at",
                    models.DateTimeField(
                        default=chat.models.invitations._expiry,
                        editable=False,
                        verbose_name="expires",
                    ),
                ),
            ],
            options={
                "ordering": ["-expires_at"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_first_run", True)),
                        fields=("is_first_run",),
                        name="one_first_run",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="MessageEntry",
            fields=[
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="chat.message",
                    ),
                ),
                ("terms", chat.models.search.TermsField()),
            ],
        ),
        migrations.AddField(
            model_name="message",
            name="conversation",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="messages",
                to="chat.conversation",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="files",
            field=models.ManyToManyField(blank=True, related_name="messages", to="chat.attachment"),
        ),
        migrations.AddField(
            model_name="message",
            name="parent",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="children",
                to="chat.message",
            ),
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
            name="PersonalTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("input", models.BigIntegerField(default=0)),
                ("output", models.BigIntegerField(default=0)),
                ("cache_read", models.BigIntegerField(default=0)),
                ("cache_write", models.BigIntegerField(default=0)),
                ("searches", models.BigIntegerField(default=0)),
                ("cost", models.BigIntegerField(default=0)),
                ("saved", models.BigIntegerField(default=0)),
                ("is_simulated", models.BooleanField(default=False)),
                ("calls", models.BigIntegerField(default=0)),
                ("estimates", models.BigIntegerField(default=0)),
                ("unpriced", models.BigIntegerField(default=0)),
                ("month", models.DateField()),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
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
            name="Share",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "token",
                    models.CharField(
                        default=chat.models.shares._token,
                        editable=False,
                        max_length=32,
                        unique=True,
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=200)),
                ("is_public", models.BooleanField(default=False)),
                ("shows_thinking", models.BooleanField(default=False)),
                ("length", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("turns", chat.models.fields.VerbatimJSONField()),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shares",
                        to="chat.conversation",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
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
        migrations.CreateModel(
            name="TitleEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("terms", chat.models.search.TermsField()),
                (
                    "conversation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="chat.conversation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Charge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("input", models.BigIntegerField(default=0)),
                ("output", models.BigIntegerField(default=0)),
                ("cache_read", models.BigIntegerField(default=0)),
                ("cache_write", models.BigIntegerField(default=0)),
                ("searches", models.BigIntegerField(default=0)),
                ("cost", models.BigIntegerField(default=0)),
                ("saved", models.BigIntegerField(default=0)),
                ("is_simulated", models.BooleanField(default=False)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("conversation_id", models.UUIDField(db_index=True, null=True)),
                ("model", models.CharField(max_length=200)),
                (
                    "purpose",
                    models.CharField(
                        choices=[("reply", "Reply"), ("title", "Title"), ("summary", "Summary")],
                        max_length=7,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("lapsed", "Lapsed"), ("closed", "Closed")],
                        default="open",
                        max_length=6,
                    ),
                ),
                ("reserved", models.BigIntegerField(default=0)),
                ("is_estimate", models.BooleanField(default=False)),
                ("is_unpriced", models.BooleanField(default=False)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "usage",
                "verbose_name_plural": "usage",
                "default_permissions": ["view"],
                "indexes": [
                    models.Index(
                        models.F("user"), models.F("created_at"), name="charges_by_person"
                    ),
                    models.Index(
                        models.F("state"),
                        models.F("user"),
                        condition=models.Q(("state", "open")),
                        name="open_charges",
                    ),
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
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                models.F("lease_until"),
                condition=models.Q(("lease_until__isnull", False)),
                name="leases",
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
        migrations.AddConstraint(
            model_name="personaltotal",
            constraint=models.UniqueConstraint(
                fields=("month", "user", "is_simulated"), name="one_personal_total"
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
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                models.F("deleted_at"),
                condition=models.Q(("deleted_at__isnull", False)),
                name="to_erase",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                models.F("updated_at"),
                condition=models.Q(("is_temporary", True)),
                name="temporary_chats",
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
