from chat.consumers.page import PageConsumer

__all__ = ["PageConsumer"]
