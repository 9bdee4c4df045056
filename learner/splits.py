"""Which rows a learner sees, and which are held out to measure it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kosumi.base.codes import Code
from kosumi.base.errors import error

_BLOCKS = 50


class Split(NamedTuple):
    """The shuffled rows are cut into folds of `share` each, and the one numbered `fold` is held
    out. Of the others, `fraction` are learned from, as for a learning curve."""

    share: float = 0.2
    seed: int = 0
    fold: int = 0
    fraction: float = 1.0

    @classmethod
    def of(cls, held_out: "float | Split | None", seed: int, is_enough: bool, file: str) -> "Split":
        """From a learner's options. By default a fifth is held out, if there are enough rows."""
        if isinstance(held_out, Split):
            return held_out
        if held_out is not None and not 0 <= held_out < 1:
            raise error(Code.BAD_OPTION, file, "the share to hold out must be from 0 to below 1")
        return cls(cls().share * is_enough if held_out is None else held_out, seed)

    def sides(
        self, strata: NDArray[np.generic], in_blocks: bool = False
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which rows are learned from, and which held out. Each stratum is shared out alike.

        Neighbouring rows are often alike, as in a log, and `in_blocks` keeps them together.
        """
        random = np.random.default_rng(self.seed)
        training, held_out = np.zeros((2, len(strata)), bool)
        for stratum in sorted(set(strata.tolist())):
            rows = np.flatnonzero(strata == stratum)
            count = min(_BLOCKS, len(rows)) if in_blocks else len(rows)
            places = (random.permutation(count) + 0.5) / count
            is_held = (self.fold * self.share <= places) & (places < (self.fold + 1) * self.share)
            is_held &= not is_held.all()
            order = random.permutation(count)
            others = order[~is_held[order]]
            is_seen = np.zeros(count, bool)
            is_seen[others[: max(round(self.fraction * len(others)), 1)]] = True
            blocks = np.arange(len(rows)) * count // len(rows)
            training[rows], held_out[rows] = is_seen[blocks], is_held[blocks]
        return training, held_out
