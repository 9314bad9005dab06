"""One function for each change that a person can ask for: check, write, then announce."""
