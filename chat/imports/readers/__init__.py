"""A reader for each format. They are pure: records go in, and threads come out."""
