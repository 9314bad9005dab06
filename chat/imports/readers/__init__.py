"""A reader for each format. They are pure: records go in, and parsed chats come out."""
