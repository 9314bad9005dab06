from typing import Any

from django.conf import settings
from django.db import migrations, models

ADDITION = 1


def find_makers(apps: Any, schema_editor: Any) -> None:
    """The admin's log says who made each invitation, unless their account has been deleted."""
    invitations = apps.get_model("chat", "Invitation").objects
    log = apps.get_model("admin", "LogEntry").objects
    additions = log.filter(
        content_type__model="invitation",
        action_flag=ADDITION,
        user__is_superuser=True,
        user__is_active=True,
    )
    for invitation_id, user_id in additions.values_list("object_id", "user"):
        invitations.filter(pk=invitation_id).update(made_by=user_id)
    invitations.filter(is_first_run=False, made_by=None).delete()

    for model, rows in {
        "invitation": invitations,
        "user": apps.get_model("auth", "User").objects,
    }.items():
        present = [str(pk) for pk in rows.values_list("pk", flat=True)]
        gone = log.filter(content_type__model=model).exclude(object_id__in=present)
        gone.update(object_repr=f"A former {model}")


class Migration(migrations.Migration):
    dependencies = [
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("chat", "0004_notices_as_data"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="invitation",
            name="made_by",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=models.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.RunPython(find_makers, migrations.RunPython.noop),
    ]
