"""Runs a reply from request to stored result. docs/architecture.md tells its life."""
