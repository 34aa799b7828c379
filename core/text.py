"""Small operations on strings."""


def valid_text(text: str) -> str:
    """Without the stray surrogates that JSON and command lines can carry, and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def first_words(text: str, count: int) -> str:
    return " ".join(text.split()[:count])


def last_heading(section: str) -> str:
    """Of "Billing > Refunds", "Refunds"."""
    return section.rpartition(" > ")[2]
