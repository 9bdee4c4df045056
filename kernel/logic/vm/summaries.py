"""The aggregates that need all of their values at once. None depends on the order of those."""

import math
from typing import Any

import numpy as np

from kosumi.base.jit import Array
from kosumi.kernel.logic.check.column_types import NIL
from kosumi.kernel.logic.check.functors import FunctorError, utf8
from kosumi.kernel.logic.check.printing import show_value
from kosumi.kernel.logic.check.rules import Aggregate
from kosumi.kernel.logic.syntax.tree import FLOAT, UNSIGNED
from kosumi.kernel.logic.vm.sorted_rows import in_order
from kosumi.kernel.logic.vm.values import Values


def summary(aggregate: Aggregate, type_: str, words: Array, values: Values, given: Any = 50) -> Any:
    """The result, or None if there is none. `given` is the aggregate's parameter."""
    name = aggregate.name
    if name == "count_distinct":
        return len(np.unique(words))
    if aggregate.functor:
        assert aggregate.functor.compute
        for (value,) in values.decode([type_], in_order(values, [type_], words[:, None])):
            [rows] = aggregate.functor.compute([(None if given is NIL else given, value)])
            if not rows:
                return None
            given = NIL if rows[0][0] is None else rows[0][0]
        return given
    if name == "percentile" and not 0 <= given <= 100:
        raise FunctorError(f"a percentile is from 0 to 100, not {show_value(given)}")
    if not len(words):
        return None
    if name == "join":
        return given.join(sorted(values.symbols.texts(words), key=utf8))
    ordered = np.sort(words.view({FLOAT: np.float64, UNSIGNED: np.uint64}.get(type_, np.int64)))
    if name in ("top", "bottom"):
        taken = (ordered[ordered == ordered][:: -1 if name == "top" else 1])[: max(given, 0)]
        return values.value(type_, int(taken.view(np.int64)[-1])) if len(taken) else None
    if name == "stddev":
        with np.errstate(all="ignore"):
            return float(ordered.std(ddof=1)) if len(ordered) > 1 else None
    if name == "mean":
        return values.value(type_, (2 * sum(words.tolist()) + len(words)) // (2 * len(words)))
    below, part = divmod(given * (len(ordered) - 1), 100)
    low, high = ordered[int(below)].item(), ordered[int(below) + bool(part)].item()
    if type_ != FLOAT:
        return values.value(type_, low + round((high - low) * part / 100))
    if math.isnan(ordered[-1]) or low == high:
        return math.nan if math.isnan(ordered[-1]) else low
    return min(max(low * (1 - part / 100) + high * (part / 100), low), high)
