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


def reachable(starts: Iterable[K], following: Callable[[K], Iterable[K]]) -> set[K]:
    """The starts, and all that they lead to. `following` is called once for each."""
    found, pending = set(), list(starts)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += following(node)
    return found
