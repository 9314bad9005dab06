"""An answer as a Word document, as rich text, or as the cells of its tables.

A text decides what all of this costs, so it runs in `rendering.worker`, which has no database.
"""
