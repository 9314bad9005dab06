from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "chat"
    verbose_name = "Threadmend"

    def ready(self) -> None:
        import chat.actions.accounts  # noqa: F401  Connects its signal receivers.
