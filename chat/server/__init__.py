"""The process that serves the site: its start, its end, and what every request goes through."""
