"""What a run of the learner may be told."""

from dataclasses import dataclass
from pathlib import Path

STEPS = (
    *("introspect", "explain", "generalise", "simplify", "subsume"),
    *("reorder", "order", "bootstrap", "utility"),
)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """With `alone` the file has no theory to fall back on, and so by default keeps every rule.

    `without` names the steps to leave out, for an ablation.
    """

    alone: bool = False
    drop_costly: bool | None = None
    max_conditions: int = 500
    max_rules: int = 5000
    metarules: Path | None = None
    without: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if unknown := set(self.without) - set(STEPS):
            raise ValueError(f"unknown step '{min(unknown)}': the steps are {', '.join(STEPS)}")

    def takes(self, step: str) -> bool:
        return step not in self.without

    @property
    def drops_costly_rules(self) -> bool:
        wanted = not self.alone if self.drop_costly is None else self.drop_costly
        return wanted and self.takes("utility")
