"""The tools of MCP servers, which Threadmend calls itself.

`client`, `oauth` and `transport` import the `mcp` package, which is slow to load and large. Nothing
else imports them at the top of a module.
"""
