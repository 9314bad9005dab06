"""The Messages endpoint, under /v1/. It gives other clients the chat's gate and its repairs.

It is a plain ASGI application, so that no cookie, session or middleware has a part in it.
"""

from chat.api.application import PREFIX, serve
from chat.api.errors import error_body

__all__ = ["PREFIX", "error_body", "serve"]
