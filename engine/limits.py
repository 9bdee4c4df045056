"""The most that the engine takes on. The first two have flags of the same name."""

from dataclasses import field
from typing import Any

MAX_RECORD_MB = 64
MAX_MOVES = 2_000
MAX_VISITS = 100_000  # The greatest value of `--visits`.
SOLVER_NODES, SOLVER_SECONDS = 200_000, 3.5
MOST_SOLVER_NODES = 10**9


def bounded(least: float, most: float) -> Any:
    """A field of a dataclass of settings, with the range that a user's file must keep to."""
    return field(metadata={"least": least, "most": most})
