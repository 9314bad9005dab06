"""Runs a reply from request to stored result. See docs/architecture.md."""
