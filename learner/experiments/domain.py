"""A domain to learn in: a theory, its goals and a seeded source of examples."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.writing import write_file
from kosumi.learner.ebl import Example


@dataclass(frozen=True)
class Draw:
    """Which examples are wanted. `records` are files to draw them from."""

    seed: int
    held_out: bool
    records: Sequence[Path]

    def generator(self) -> random.Random:
        return random.Random(f"{self.seed} {'held out' if self.held_out else 'training'}")


@dataclass(frozen=True)
class LearningDomain:
    """`strength` plays so many seeded games with a file of learned rules, against a player that has
    none, and returns the share that it won."""

    theory: Path
    goals: tuple[str, ...]
    source: Callable[[Draw], Iterator[Example]]
    takes_records: bool = False
    strength: Callable[[Path, int, int], float] | None = None

    def examples(
        self, count: int, seed: int = 0, *, held_out: bool = False, records: Sequence[Path] = ()
    ) -> list[Example]:
        """Those `held_out` are drawn apart from the others of the same seed."""
        return list(islice(self.source(Draw(seed, held_out, records)), count))


def plain_rows(rows: Any) -> Any:
    return rows.tolist() if isinstance(rows, np.ndarray) else rows


def write_example(example: Example, folder: Path) -> None:
    """As a facts folder. For our own examples, whose symbols hold no tab or line end."""
    for relation, rows in example.facts.items():
        lines = ("\t".join(map(str, row)) + "\n" for row in plain_rows(rows))
        write_file(folder / f"{relation}.facts", "".join(lines))
