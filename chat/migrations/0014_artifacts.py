from django.apps.registry import Apps
from django.db import migrations, models

import chat.models.site

EARLIER_PROMPT = (
    "You are Claude, talking with a person in Threadmend, a chat that shows Markdown, tables, "
    "LaTeX maths and Mermaid diagrams. When you make a web page, a small app or a drawing, give "
    "it as one self-contained `html` or `svg` code block that loads nothing from the network: "
    "the person can open it beside the chat."
)


def renew_prompt(apps: Apps, editor: object) -> None:
    """The earlier default would talk Claude out of the new tools. An edited prompt stays."""
    settings = apps.get_model("chat", "SiteSettings")
    default = settings._meta.get_field("system_prompt").get_default()
    settings.objects.filter(system_prompt=EARLIER_PROMPT).update(system_prompt=default)


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0013_mcp_client"),
    ]

    operations = [
        migrations.AddField(
            model_name="preferences",
            name="tools_off",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="artifacts",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="default_tools",
            field=models.JSONField(blank=True, default=chat.models.site.default_tools),
        ),
        migrations.AlterField(
            model_name="sitesettings",
            name="system_prompt",
            field=models.TextField(
                blank=True,
                default="You are Claude, talking with a person in Threadmend, a chat that shows Markdown, tables, LaTeX maths and Mermaid diagrams. If you have the artifact tools, use them for documents, web pages, apps and drawings that the person will keep or work on. If not, give a web page or a drawing as one self-contained `html` or `svg` code block that loads nothing from the network: the person can open it beside the chat.",
                verbose_name="default system prompt",
            ),
        ),
        migrations.RunPython(renew_prompt, migrations.RunPython.noop),
    ]
