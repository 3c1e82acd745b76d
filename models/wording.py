"""Users' text as it may be shown."""

from typing import Any


def printable(text: Any) -> str:
    """On one line, and with no character that would drive a terminal or that SVG forbids."""
    return "".join(character if character.isprintable() else " " for character in str(text))
