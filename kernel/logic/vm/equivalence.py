"""The pairs of an `eqrel`, from the rows of its table: each member with its representative."""

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array
from kosumi.base.limits import Limits
from kosumi.kernel.logic.check.rules import Relation


def count_pairs(members: Array) -> int:
    return int((np.unique(members[:, 1], return_counts=True)[1] ** 2).sum())


def pairs(relation: Relation, members: Array, limits: Limits, before: Array | None = None) -> Array:
    """All the pairs, or those that the members `before` did not make. Takes time as the result."""
    if not len(members):
        return members
    # A group is those of a class who were in one class before. A newcomer is one alone.
    earlier = -1 - np.arange(len(members))
    if before is not None:
        _, here, there = np.intersect1d(members[:, 0], before[:, 0], True, return_indices=True)
        earlier[here] = np.unique(before[:, 1], return_inverse=True)[1][there]
    order = np.lexsort((earlier, members[:, 1]))
    values, classes, earlier = members[order, 0], members[order, 1], earlier[order]
    starts_class = np.append(True, classes[1:] != classes[:-1])
    class_start, class_size = _runs(starts_class)
    group_start, group_size = _runs(starts_class | np.append(True, earlier[1:] != earlier[:-1]))
    group_size[earlier < 0] = 0  # A newcomer was not even paired with itself.
    counts = class_size - group_size
    if (total := int(counts.sum())) > limits.max_tuples:
        cause = f"'{relation.name}' has {total:,} pairs to list, more than {limits.max_tuples:,}"
        hint = "ask for fewer with a rule, or raise the limit with --max-tuples"
        raise error(Code.PAST_LIMIT, relation.place, cause, hint)
    firsts = np.repeat(np.arange(len(values)), counts)
    seconds = np.arange(total) - (np.cumsum(counts) - counts - class_start)[firsts]
    seconds += (seconds >= group_start[firsts]) * group_size[firsts]
    return np.column_stack([values[firsts], values[seconds]])


def _runs(starts_run: Array) -> tuple[Array, Array]:
    """For each item, where its run starts and how long that is."""
    starts = np.flatnonzero(starts_run)
    lengths = np.diff(starts, append=len(starts_run))
    return np.repeat(starts, lengths), np.repeat(lengths, lengths)
