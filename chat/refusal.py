class Refusal(Exception):
    """A request that we turn down. Its text is a sentence for the person who made it."""
