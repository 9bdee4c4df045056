"""Random worlds of cubes, and an arm that builds the tower by following rules."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass

from kosumi.base.knowledge import RULESETS
from kosumi.kernel import Program
from kosumi.learner.ebl import Example
from kosumi.learner.experiments.domain import Domain, Draw

FULL_HEIGHT = 12
_HIGHEST_PILE = 3  # The theory looks two cubes deep.


@dataclass
class World:
    """Each pile from the bottom up. A cube's name starts with its colour."""

    tower: list[str]
    piles: list[list[str]]

    @classmethod
    def random(cls, choose: random.Random) -> "World":
        reds = [f"red{n}" for n in range(1, FULL_HEIGHT + 1)]
        others = [f"{choose.choice(['blue', 'green'])}{n}" for n in range(1, choose.randint(5, 13))]
        built, misplaced = choose.randrange(FULL_HEIGHT), choose.choice([0, 0, 0, 1, 2])
        tower, loose = reds[:built] + others[:misplaced], reds[built:] + others[misplaced:]
        choose.shuffle(loose)
        piles = []
        while loose:
            piles.append(
                [loose.pop() for _ in range(min(choose.randint(1, _HIGHEST_PILE), len(loose)))]
            )
        if all(not _is_red(cube) for pile in piles for cube in pile[misplaced - _HIGHEST_PILE :]):
            return cls.random(choose)
        return cls(tower, piles)

    @property
    def height(self) -> int:
        return len(list(itertools.takewhile(_is_red, self.tower)))

    def facts(self) -> dict[str, list[tuple[str, ...]]]:
        stacks = [["site", *self.tower], *(["table", *pile] for pile in self.piles if pile)]
        return {
            "cube": [(cube, cube.rstrip("0123456789")) for stack in stacks for cube in stack[1:]],
            "stands": [(upper, lower) for s in stacks for lower, upper in itertools.pairwise(s)],
            "uncovered": [(stack[-1],) for stack in stacks],
        }

    def move(self, cube: str, place: str) -> None:
        """Raises ValueError unless the cube is on top of a pile."""
        [source] = [pile for pile in (self.tower, *self.piles) if pile[-1:] == [cube]]
        source.pop()
        if place == "tower":
            self.tower.append(cube)
        else:
            self.piles.append([cube])


def build(world: World, rules: Program) -> int:
    """Take the first move of the best plan, while the rules see one. Returns the moves made."""
    for moves in itertools.count():
        plans = rules.run(world.facts())["high_tower"]
        if not plans:
            return moves
        cube, place, *_ = min(plans, key=lambda plan: (-float(plan[-1]), plan[2]))
        world.move(str(cube), str(place))
    raise AssertionError


def _is_red(cube: str) -> bool:
    return cube.startswith("red")


def _examples(draw: Draw) -> Iterator[Example]:
    choose = draw.generator()
    return (Example(str(n), World.random(choose).facts()) for n in itertools.count(1))


DOMAIN = Domain(RULESETS / "cubes" / "main.dl", ("high_tower",), _examples)
