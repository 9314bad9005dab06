"""A short series of real calls that checks our assumptions about a server."""
