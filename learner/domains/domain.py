"""What the domains have in common."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from pathlib import Path

import numpy as np

from kosumi.base.files import replacing
from kosumi.learner.ebl import Example


@dataclass(frozen=True)
class Draw:
    """Which examples are wanted. Only Go reads `games`."""

    seed: int
    held_out: bool
    games: Sequence[Path]

    def generator(self) -> random.Random:
        return random.Random(f"{self.seed} {'held out' if self.held_out else 'training'}")


@dataclass(frozen=True)
class Domain:
    theory: Path
    goals: tuple[str, ...]
    source: Callable[[Draw], Iterator[Example]]

    def examples(
        self, count: int, seed: int = 0, *, held_out: bool = False, games: Sequence[Path] = ()
    ) -> list[Example]:
        """Those `held_out` are drawn apart from the others of the same seed."""
        return list(islice(self.source(Draw(seed, held_out, games)), count))


def ruleset(name: str) -> Path:
    return Path(str(files("kosumi.rulesets") / name))


def write_example(example: Example, folder: Path) -> None:
    """As a facts folder. For our own examples, whose symbols hold no tab or line end."""
    for relation, rows in example.facts.items():
        plain = rows.tolist() if isinstance(rows, np.ndarray) else rows
        with replacing(folder / f"{relation}.facts") as partial:
            partial.write_text("".join("\t".join(map(str, row)) + "\n" for row in plain), "utf-8")
