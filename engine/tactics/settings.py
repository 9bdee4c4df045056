"""The thresholds that the solver is handed."""

from dataclasses import dataclass

from kosumi.engine.limits import bounded

SLICE = 6000  # Nodes between looks at the clock.


@dataclass(frozen=True)
class SolverSettings:
    """`rulesets/go/solve.toml` has the values, and says what each means."""

    most_empty_points: int = bounded(1, 62)
    ko_threats: int = bounded(1, 7)
    doubt: float = bounded(0, 0.5)
    hopeless: float = bounded(0, 1)
    least_descents: int = bounded(0, 10**6)
    line_share: float = bounded(0, 1)
    nodes_per_visit: int = bounded(1, 10**9)
    most_visits: int = bounded(0, 10**5)
    network_share: float = bounded(0, 1)
    check_share: float = bounded(0, 100)
    kill_points: int = bounded(0, 62)
    wall_liberties: int = bounded(1, 361)
    wall_room: int = bounded(0, 361)
    trial_groups: int = bounded(1, 100)
    trial_nodes: int = bounded(1, 10**9)
