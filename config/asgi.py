import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

from config import static_files

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
pages = static_files.served_before(get_asgi_application())

from chat.consumers import PageConsumer  # noqa: E402  It needs the models, loaded just above.

application = ProtocolTypeRouter({"http": pages, "websocket": PageConsumer.as_asgi()})
