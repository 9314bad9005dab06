"""Small pieces of wording that reports share."""


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def printable(words: str, length: int = 500) -> str:
    """Return the words shortened, and without control characters.

    A report also goes to a terminal, which would obey control characters.
    """
    return "".join(c if c.isprintable() else " " for c in words[:length])
