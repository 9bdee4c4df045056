"""Random firms, their books, and a manager who follows rules. The books do not use the theory."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kosumi.base.knowledge import RULESETS
from kosumi.kernel import Program
from kosumi.learner.ebl import Example
from kosumi.learner.experiments.domain import Domain, Draw

_QUANTITIES, _PRICES = range(20, 181, 40), range(14, 39, 4)


class Decisions(NamedTuple):
    bought: int
    work: int
    price: int


@dataclass
class Firm:
    """The fields are the columns of the theory's input relations."""

    stock: tuple[int, int]
    market: tuple[int, int]
    supplier: tuple[int, int, int]
    payroll: tuple[int, int, int]
    accounts: tuple[int, int, int]
    bank: tuple[int, int]

    @classmethod
    def random(cls, choose: random.Random) -> "Firm":
        pick = choose.randint
        material, wage = pick(3, 7), pick(4, 8)
        return cls(
            stock=(pick(0, 40), pick(0, 20)),
            market=(pick(180, 320), pick(4, 8)),
            supplier=(material, pick(60, 220), material - 1),
            payroll=(wage, pick(60, 200), wage + pick(2, 4)),
            accounts=(pick(300, 2500), pick(100, 400), pick(6000, 12000)),
            bank=(pick(0, 1000), pick(2, 12)),
        )

    def facts(self) -> dict[str, list[tuple[int, ...]]]:
        options = {"order": _QUANTITIES, "shift": _QUANTITIES, "price_option": _PRICES}
        facts: dict[str, list[tuple[int, ...]]] = {
            k: [(n,) for n in some] for k, some in options.items()
        }
        return facts | {name: [row] for name, row in vars(self).items()}

    def carry_out(self, plan: Decisions) -> float:
        """One period. Returns the return on the capital."""
        (materials, products), (customers, lost) = self.stock, self.market
        (price, bulk_from, bulk_price), (wage, hours, overtime_wage) = self.supplier, self.payroll
        cash, overhead, capital = self.accounts
        made = min(plan.work, materials + plan.bought)
        sold = max(min(products + made, customers - lost * plan.price), 0)
        outlay = overhead + plan.bought * (bulk_price if plan.bought >= bulk_from else price)
        outlay += min(plan.work, hours) * wage + max(plan.work - hours, 0) * overtime_wage
        profit = sold * plan.price - outlay - max(outlay - cash, 0) * self.bank[1] // 100
        self.stock = (materials + plan.bought - made, products + made - sold)
        self.accounts = (cash + profit, overhead, capital)
        return profit / capital


# What a firm does with no advice: the middle of each range.
HABIT = Decisions(100, 100, 26)


def manage(firm: Firm, rules: Program | None, periods: int) -> float:
    """Carry out the plan that the rules think best, or else the habit. Returns the mean return."""
    total = 0.0
    for _ in range(periods):
        plans = rules.run(firm.facts())["good_return"] if rules else []
        best = max(plans, key=lambda plan: plan[3], default=HABIT)
        total += firm.carry_out(Decisions(*map(int, best[:3])))
    return total / periods


def _examples(draw: Draw) -> Iterator[Example]:
    choose = draw.generator()
    return (Example(str(n), Firm.random(choose).facts()) for n in itertools.count(1))


DOMAIN = Domain(
    RULESETS / "firm" / "main.dl",
    ("meets_demand", "good_price", "positive_cash", "good_return"),
    _examples,
)
