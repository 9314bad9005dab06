from chat.tools.tool import ToolError


class ServerError(ToolError):
    """A server that could not be used. Its text is a sentence that says why."""


class Unauthorized(ServerError):
    """A request that the server refused for its credentials, and so did not act on."""
