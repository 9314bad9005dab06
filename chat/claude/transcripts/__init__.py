"""Mends another client's request or session. Nothing here does I/O or imports Django."""
