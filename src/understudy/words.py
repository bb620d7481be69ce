"""Numbers in sentences."""

from __future__ import annotations


def counted(number: int, noun: str, ending: str = "s") -> str:
    """Return such as "1 step" or "1,200 steps". `ending` makes the noun plural."""
    return f"{number:,} {noun}{'' if number == 1 else ending}"
