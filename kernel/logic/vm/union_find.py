"""The classes of an `eqrel` while a round's offers unite them.

A table of nodes has a row for each member, whose second word is changed in place. That is its
parent's row plus one, or at a root minus the size of the class, or 0 until an offer has touched it.
"""

# mypy: disable-error-code="no-any-return"
from kosumi.base.native import Words, prefetch
from kosumi.kernel.logic.vm import hashing as h

UNTOUCHED = 0
_MEMBER, _PARENT = range(2)
_AHEAD = 4


def _root(nodes: Words, row: int) -> int:
    while h.row_at(nodes, row)[_PARENT] > 0:
        row = h.row_at(nodes, row)[_PARENT] - 1
    return row


def representative(nodes: Words, row: int) -> int:
    return h.row_at(nodes, _root(nodes, row))[_MEMBER]


def _likely_node(nodes: Words, member: Words) -> Words:
    return h.row_at(nodes, h.likely_row(nodes[h.PRIMARY], h.hash_of(member, 0, 1)))


def _parent(nodes: Words, node: Words) -> Words:
    return h.row_at(nodes, max(node[_PARENT] - 1, 0))


def _look_ahead(nodes: Words, member: Words) -> None:
    """Each step from a member to its root would miss the cache. An offer is two members."""
    h.prefetch_bucket(nodes[h.PRIMARY], h.hash_of(member[8 * _AHEAD :], 0, 1))
    prefetch(_likely_node(nodes, member[6 * _AHEAD :]), 0)
    prefetch(_parent(nodes, _likely_node(nodes, member[4 * _AHEAD :])), 0)
    prefetch(_parent(nodes, _parent(nodes, _likely_node(nodes, member[2 * _AHEAD :]))), 0)


def unite(nodes: Words, offers: Words, offer: int, absorbed: Words) -> bool:
    """The smaller class joins the other, so a member moves at most log n times.

    True if the smaller had a root from an earlier round, whose member is then `absorbed`.
    """
    members = h.row_at(offers, offer)
    for i in range(2 if offer + 4 * _AHEAD < offers[h.COUNT] else 0):
        _look_ahead(nodes, members[i:])
    kept = _root(nodes, h.newest_row(nodes[h.PRIMARY], members, 0, 1))
    dropped = _root(nodes, h.newest_row(nodes[h.PRIMARY], members[1:], 0, 1))
    if h.row_at(nodes, dropped)[_PARENT] < h.row_at(nodes, kept)[_PARENT]:
        kept, dropped = dropped, kept
    larger, smaller = h.row_at(nodes, kept), h.row_at(nodes, dropped)
    larger[_PARENT] = min(larger[_PARENT], -1)
    if kept == dropped:
        return False
    larger[_PARENT] += min(smaller[_PARENT], -1)
    smaller[_PARENT], absorbed[0] = kept + 1, smaller[_MEMBER]
    return dropped < nodes[h.DELTA]
