"""The life-and-death solver, with the thresholds of `rulesets/go/solve.toml`."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from kosumi.base.jit import Array
from kosumi.engine.tactics.solver import Solver

if TYPE_CHECKING:
    from kosumi.engine.network.runtime import Network


def solver_for(
    position: Array,
    size: int,
    point: int,
    nodes: int,
    seconds: float = math.inf,
    network: "Callable[[], Network] | None" = None,
    rules: Path | None = None,
) -> Solver:
    """For the string at `point`. `rules` is a copy of `rulesets/go`."""
    return Solver(position, size, point, nodes, seconds, network)
