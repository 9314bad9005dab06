"""Content blocks to HTML, finished and live. See docs/rendering.md."""
