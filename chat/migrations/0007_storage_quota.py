from django.apps.registry import Apps
from django.db import migrations, models


def count_stored_files(apps: Apps, schema_editor: object) -> None:
    apps.get_model("chat", "Attachment").objects.update(stored_size=models.F("size"))


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0006_passages"),
    ]

    operations = [
        migrations.AddField(
            model_name="attachment",
            name="stored_size",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="conversation",
            name="copied_size",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="preferences",
            name="storage_quota",
            field=models.FloatField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="storage_quota",
            field=models.FloatField(default=10),
        ),
        migrations.RunPython(count_stored_files, migrations.RunPython.noop),
    ]
