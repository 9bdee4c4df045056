"""The most that the engine takes on. The first two have flags of the same name."""

MAX_RECORD_MB = 64
MAX_MOVES = 2_000
MAX_VISITS = 100_000  # The greatest value of `--visits`.
SOLVER_NODES, SOLVER_SECONDS = 200_000, 3.5
