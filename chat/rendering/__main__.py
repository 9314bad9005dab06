"""The program of the child processes that `worker` starts."""

from chat.rendering.worker import serve

serve()
