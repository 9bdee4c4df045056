"""An arm that builds the tower of red cubes by following rules."""

import itertools
from dataclasses import dataclass

from kosumi.learner.domains import RED_CUBES, cube_facts, random_cubes

FULL_HEIGHT = RED_CUBES


@dataclass
class World:
    tower: list[str]
    piles: list[list[str]]

    @classmethod
    def random(cls, choose):
        return cls(*random_cubes(choose))

    @property
    def height(self):
        return len(list(itertools.takewhile(lambda cube: cube.startswith("red"), self.tower)))

    def move(self, cube, place):
        """Raises ValueError unless the cube is on top of a pile."""
        [source] = [pile for pile in (self.tower, *self.piles) if pile[-1:] == [cube]]
        source.pop()
        if place == "tower":
            self.tower.append(cube)
        else:
            self.piles.append([cube])


def build(world, rules):
    """Take the first move of the best plan, while the rules see one. Returns the moves made."""
    for moves in itertools.count():
        plans = rules.run(cube_facts(world.tower, world.piles))["high_tower"]
        if not plans:
            return moves
        cube, place, *_ = min(plans, key=lambda plan: (-float(plan[-1]), plan[2]))
        world.move(str(cube), str(place))
