"""Counts and lists, as messages word them."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """As "1 rule" or "1,200 rules"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(words: Sequence[str]) -> str:
    """As "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
