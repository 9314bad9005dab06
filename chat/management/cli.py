"""The `threadmend` command, which is also `manage.py`."""

import os
import sys


def main() -> None:
    # These two work on no site, so they need no settings, data folder or database.
    match sys.argv[1:]:
        case ["repair", *arguments]:
            from chat.management.repair.command import main as repair

            sys.exit(repair(arguments))
        case ["simulate", *_]:
            from django.conf import settings

            from chat.management.commands.simulate import Command

            settings.configure()
            Command().run_from_argv(sys.argv)
        case _:
            _manage()


def _manage() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        settings.INSTALLED_APPS  # noqa: B018 (Django would report a bad setting as an unknown command)
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    execute_from_command_line(sys.argv)
