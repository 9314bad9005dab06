"""Reads other tools' exports, and our own, into conversations."""
