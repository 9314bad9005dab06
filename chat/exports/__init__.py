"""One conversation in three forms, and everything that a person has as a zip."""
