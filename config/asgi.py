import os

import django

from config import environment

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
environment.check_connection()
django.setup()

from chat.server.application import create_application  # noqa: E402 (it needs the models)

application = create_application()
