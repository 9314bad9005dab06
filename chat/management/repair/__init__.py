"""The `repair` command. Nothing here imports Django or the SDK, so it starts at once."""
