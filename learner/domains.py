"""The shipped domains to learn in: each a theory in `rulesets/` and a seeded source of examples."""

import itertools
import random
from collections.abc import Callable, Iterator

from kosumi.base.knowledge import RULESETS
from kosumi.kernel.inspect.rules import Row
from kosumi.learner.ebl import Example
from kosumi.learner.experiments.domain import Draw, LearningDomain
from kosumi.learner.go import examples as go

RED_CUBES = 12
_HIGHEST_PILE = 3  # The theory looks two cubes deep.
_QUANTITIES, _PRICES = range(20, 181, 40), range(14, 39, 4)
_Facts = dict[str, list[Row]]


def random_cubes(choose: random.Random) -> tuple[list[str], list[list[str]]]:
    """A tower and the piles beside it, each from the bottom up. A name starts with its colour."""
    reds = [f"red{n}" for n in range(1, RED_CUBES + 1)]
    others = [f"{choose.choice(['blue', 'green'])}{n}" for n in range(1, choose.randint(5, 13))]
    built, misplaced = choose.randrange(RED_CUBES), choose.choice([0, 0, 0, 1, 2])
    tower, loose = reds[:built] + others[:misplaced], reds[built:] + others[misplaced:]
    choose.shuffle(loose)
    piles = []
    while loose:
        height = min(choose.randint(1, _HIGHEST_PILE), len(loose))
        piles.append([loose.pop() for _ in range(height)])
    within_reach = (cube for pile in piles for cube in pile[misplaced - _HIGHEST_PILE :])
    return (tower, piles) if any(cube in reds for cube in within_reach) else random_cubes(choose)


def cube_facts(tower: list[str], piles: list[list[str]]) -> _Facts:
    stacks = [["site", *tower], *(["table", *pile] for pile in piles if pile)]
    return {
        "cube": [(cube, cube.rstrip("0123456789")) for stack in stacks for cube in stack[1:]],
        "stands": [(upper, lower) for s in stacks for lower, upper in itertools.pairwise(s)],
        "uncovered": [(stack[-1],) for stack in stacks],
    }


def random_firm(choose: random.Random) -> _Facts:
    """The decisions that are open to a firm, and one row for each part of its situation."""
    pick = choose.randint
    material, wage = pick(3, 7), pick(4, 8)
    return {
        "order": [(n,) for n in _QUANTITIES],
        "shift": [(n,) for n in _QUANTITIES],
        "price_option": [(n,) for n in _PRICES],
        "stock": [(pick(0, 40), pick(0, 20))],
        "market": [(pick(180, 320), pick(4, 8))],
        "supplier": [(material, pick(60, 220), material - 1)],
        "payroll": [(wage, pick(60, 200), wage + pick(2, 4))],
        "accounts": [(pick(300, 2500), pick(100, 400), pick(6000, 12000))],
        "bank": [(pick(0, 1000), pick(2, 12))],
    }


def _domain(
    name: str, goals: tuple[str, ...], facts: Callable[[random.Random], _Facts]
) -> LearningDomain:
    def examples(draw: Draw) -> Iterator[Example]:
        choose = draw.generator()
        return (Example(str(n), facts(choose)) for n in itertools.count(1))

    return LearningDomain(RULESETS / name / "main.dl", goals, examples)


_FIRM_GOALS = ("meets_demand", "good_price", "positive_cash", "good_return")
DOMAINS = {
    "cubes": _domain("cubes", ("high_tower",), lambda choose: cube_facts(*random_cubes(choose))),
    "firm": _domain("firm", _FIRM_GOALS, random_firm),
    "go": go.DOMAIN,
}
