"""Grouping values by key, and walking a graph."""

from collections.abc import Callable, Iterable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def by_first(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    """The second of each pair, listed under the first, all in the order in which they came."""
    groups: dict[K, list[V]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def nearest_first(starts: Iterable[K], following: Callable[[K], Iterable[K]]) -> list[K]:
    """The starts and all that they lead to, each once, in the order of a breadth-first walk."""
    found = [*dict.fromkeys(starts)]
    seen = set(found)
    for node in found:
        new = [other for other in dict.fromkeys(following(node)) if other not in seen]
        found += new
        seen.update(new)
    return found


def reachable(starts: Iterable[K], following: Callable[[K], Iterable[K]]) -> set[K]:
    return set(nearest_first(starts, following))
