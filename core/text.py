"""Making any string safe to store."""


def valid_text(text: str) -> str:
    """Without the stray surrogates that JSON and command lines can carry, and UTF-8 cannot."""
    return text.encode(errors="replace").decode()
