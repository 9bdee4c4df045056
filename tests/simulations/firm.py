"""A firm's books, which do not use the theory, and a manager who follows rules."""

from typing import NamedTuple

from kosumi.learner.domains import random_firm


class Decisions(NamedTuple):
    bought: int
    work: int
    price: int


class Firm:
    def __init__(self, facts):
        self._facts = facts
        [self.stock], [self.accounts] = facts["stock"], facts["accounts"]
        [self.market], [self.supplier] = facts["market"], facts["supplier"]
        [self.payroll], [self.bank] = facts["payroll"], facts["bank"]

    @classmethod
    def random(cls, choose):
        return cls(random_firm(choose))

    def facts(self):
        return self._facts | {"stock": [self.stock], "accounts": [self.accounts]}

    def carry_out(self, plan):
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


def manage(firm, rules, periods):
    """Carry out the plan that the rules think best, or else the habit. Returns the mean return."""
    total = 0.0
    for _ in range(periods):
        plans = rules.run(firm.facts())["good_return"] if rules else []
        best = max(plans, key=lambda plan: plan[3], default=HABIT)
        total += firm.carry_out(Decisions(*map(int, best[:3])))
    return total / periods
