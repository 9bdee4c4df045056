"""The classes of an `eqrel` while a round's offers unite them.

A table of nodes has a row for each member, whose second word is changed in place. Its halves are
the parent's row plus one, or 0 at a root, and the size of a root's class when the round began.

Of two roots, the one of lower rank joins the other, and ranks do not change within a round. So a
class ends with the same root in whatever order its offers come, and threads may take them at once.
"""

# mypy: disable-error-code="no-any-return"
from kosumi.base.native import Ints, Words, prefetch
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.bitmaps import GOLDEN

UNTOUCHED = 0  # No node keeps this word past its first round, so a session can start one afresh.
_PARENT, _SIZE = range(2)
_AHEAD = 4


def _halves(nodes: Words, row: int) -> Ints:
    return h.row_at(nodes, row)[1:]


def _root(nodes: Words, row: int) -> int:
    """It halves the path, which is right whatever other threads do meanwhile."""
    parent = _halves(nodes, row)[_PARENT]
    while parent:
        above = _halves(nodes, parent - 1)[_PARENT]
        if not above:
            return parent - 1
        _halves(nodes, row)[_PARENT], row = above, above - 1
        parent = _halves(nodes, row)[_PARENT]
    return row


def _row_of(nodes: Words, member: Words) -> int:
    return h.newest_row(nodes[h.PRIMARY], member, 0, 1)


def representative(nodes: Words, row: int) -> int:
    return h.row_at(nodes, _root(nodes, row))[0]


def _likely_row(nodes: Words, member: Words) -> int:
    return h.likely_row(nodes[h.PRIMARY], h.hash_of(member, 0, 1))


def _parent(nodes: Words, row: int) -> int:
    return max(_halves(nodes, row)[_PARENT] - 1, 0)


def _look_ahead(nodes: Words, member: Words) -> None:
    """Each step from a member to its root would miss the cache. An offer is two members."""
    h.prefetch_bucket(nodes[h.PRIMARY], h.hash_of(member[8 * _AHEAD :], 0, 1))
    prefetch(h.row_at(nodes, _likely_row(nodes, member[6 * _AHEAD :])), 0)
    prefetch(h.row_at(nodes, _parent(nodes, _likely_row(nodes, member[4 * _AHEAD :]))), 0)
    parent = _parent(nodes, _likely_row(nodes, member[2 * _AHEAD :]))
    prefetch(h.row_at(nodes, _parent(nodes, parent)), 0)


def _outranks(nodes: Words, one: int, other: int) -> bool:
    """The larger class does, so a member moves at most log n times. Chance keeps paths short."""
    more = _halves(nodes, one)[_SIZE] - _halves(nodes, other)[_SIZE]
    return more > 0 if more else one * GOLDEN > other * GOLDEN


def unite(nodes: Words, offers: Words, offer: int) -> None:
    members = h.row_at(offers, offer)
    for i in range(2 if offer + 4 * _AHEAD < offers[h.COUNT] else 0):
        _look_ahead(nodes, members[i:])
    kept, dropped = _row_of(nodes, members), _row_of(nodes, members[1:])
    while True:
        kept, dropped = _root(nodes, kept), _root(nodes, dropped)
        if _outranks(nodes, dropped, kept):
            kept, dropped = dropped, kept
        if kept == dropped or h.claim_slot(_halves(nodes, dropped)[_PARENT:], kept + 1):
            return


def count_members(nodes: Words, absorbed: Words) -> None:
    """Once a round's offers are in. `absorbed` has the older roots that are roots no more."""
    for i in range(absorbed[h.COUNT]):
        row = _row_of(nodes, h.row_at(absorbed, i))
        _halves(nodes, _root(nodes, row))[_SIZE] += _halves(nodes, row)[_SIZE]
    for row in range(nodes[h.DELTA], nodes[h.COUNT]):
        prefetch(h.row_at(nodes, _parent(nodes, min(row + 2 * h.AHEAD, nodes[h.COUNT] - 1))), 0)
        _halves(nodes, _root(nodes, row))[_SIZE] += 1
