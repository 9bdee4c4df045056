"""Relations that do not simply hold every row that their rules give.

The facts and rules of a relation with a choice domain, a subsumption or a lattice, or of an
`eqrel`, go to a second relation of *offers*. At the end of each round the run *admits* the new
offers: see `vm/admitting.py`. A plain least or greatest cost needs no offers, since a table can
keep that by itself.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from kosumi.base.codes import Code
from kosumi.base.containers import by_first
from kosumi.base.errors import error
from kosumi.kernel.logic.check import strata
from kosumi.kernel.logic.check.grounding import definitions
from kosumi.kernel.logic.check.lattices import Lattices
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.check.rules import IN_ORDER, Atom, Relation, Rule, Test, mentioned
from kosumi.kernel.logic.check.strata import is_eqrel
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, UNSIGNED, Call, Term, Variable, names

_COSTS = (NUMBER, UNSIGNED, FLOAT, "time", "duration")


def divert_to_offers(loading: Loading) -> None:
    """Fills in `links`, and gives each relation there the rule that stands for its admission."""
    program, links = loading.program, loading.program.links
    lattices = Lattices(loading)
    if lattices.relations:
        program.rules = [one for rule in program.rules for one in lattices.read_in(rule)]
    subsumptions = by_first((rule.relation, rule) for rule in program.rules if rule.subsumes)
    costs = {r: best for r, own in subsumptions.items() if (best := _best_cost(own))}
    for stratum in strata.stratify(program.rules, []) if costs else ():
        relation = stratum.relations[0]
        if relation in costs and _keeps_order(stratum, costs[relation]):
            _key(relation, costs[relation], 1)
            links[relation] = relation
    admissions = []
    for relation in program.relations.values():
        features = _features(relation, relation in subsumptions)
        if features and links.get(relation) is not relation:
            admissions.append(_divert(loading, relation, lattices))
            with loading.collecting():
                _check_combination(relation, features)
    program.rules = [
        rule if rule.subsumes else _for(rule, links.get(rule.relation, rule.relation))
        for rule in program.rules
    ] + admissions


def _for(rule: Rule, relation: Relation) -> Rule:
    return rule if rule.relation is relation else replace(rule, relation=relation)


def _features(relation: Relation, has_subsumption: bool) -> list[str]:
    present = {
        "an eqrel": is_eqrel(relation),
        "a lattice": relation.lattice_columns,
        "a choice domain": relation.choice_domains,
        "a subsumption": has_subsumption,
    }
    return [feature for feature, is_present in present.items() if is_present]


def _check_combination(relation: Relation, features: Sequence[str]) -> None:
    if len(features) > 1 and (is_eqrel(relation) or relation.lattice_columns):
        cause = f"'{relation.name}' cannot be {features[0]} and have {features[1]}"
        raise error(Code.BAD_DECLARATION, relation.place, cause, "use two relations")


def _divert(loading: Loading, relation: Relation, lattices: Lattices) -> Rule:
    program, place = loading.program, relation.place
    plain = replace(relation, choice_domains=(), lattice_columns=(), size_limit=None)
    offers = program.links.setdefault(relation, plain)
    if relation in program.facts:
        program.facts[offers] = program.facts.pop(relation)
    if is_eqrel(relation) or relation.lattice_columns:
        _key(relation, "last", len(relation.lattice_columns) or 1)
    row = tuple(Variable(f"${column}", place) for column in range(len(relation.types)))
    types = {term.name: type_ for term, type_ in zip(row, relation.types, strict=True)}
    head: list[Term] = [*row]
    for column in relation.lattice_columns if relation in lattices.relations else ():
        held = Variable(f"$held{column}", place)
        head[column] = lattices.apply("Lub", relation, column, row[column], held)
        types[held.name] = relation.types[column]
    return Rule(relation, tuple(head), (Atom(offers, row, place),), place, types=types)


def _key(relation: Relation, keeps: str, width: int) -> None:
    # Only the clauses show how a relation is to be stored, and by then their atoms name it.
    vars(relation).update(keeps=keeps, kept_width=width)


class CostOrder(NamedTuple):
    """Of rows that agree on the `key`, that with the "min" or "max" in a `column` is `best`."""

    key: tuple[int, ...]
    column: int
    best: str
    is_strict: bool


def cost_order(rule: Rule) -> CostOrder | None:
    """What the subsumption says, if it is like `r(k, x, _) <= r(k, y, _) :- y < x`."""
    match rule.body:
        case Atom() as worse, Atom() as better, Test(operator, Variable() as a, Variable() as b):
            terms = (*worse.arguments, *better.arguments)
            if operator[0] not in "<>" or not all(isinstance(term, Variable) for term in terms):
                return None
            pairs = [names(*pair) for pair in zip(worse.arguments, better.arguments, strict=True)]
            if sum(map(len, pairs)) > len(names(*terms)) or {a.name, b.name} not in pairs:
                return None  # A variable ties two columns, or the test compares two.
            column, shared = (
                pairs.index({a.name, b.name}),
                names(*worse.arguments) & names(*better.arguments),
            )
            key = tuple(c for c, pair in enumerate(pairs) if pair & shared)
            is_least = (operator[0] == "<") == (a.name in names(better.arguments[column]))
            if rule.relation.types[column] in _COSTS and column not in key:
                return CostOrder(key, column, "min" if is_least else "max", len(operator) == 1)
    return None


def _best_cost(subsumptions: Sequence[Rule]) -> str:
    """Which value of its last column the relation's table could keep by itself, if any."""
    relation, order = subsumptions[0].relation, cost_order(subsumptions[0])
    is_special = _features(relation, False) or relation.graded or IN_ORDER in relation.qualifiers
    if is_special or order is None or len(subsumptions) > 1:
        return ""
    return order.best if order.column == len(order.key) == len(relation.types) - 1 else ""


def _keeps_order(stratum: strata.Stratum, best: str) -> bool:
    """Whether a better cost in a premise always gives as good a conclusion. Only then may a cost
    be dropped as soon as it is beaten, and not at the end of the round."""
    rules = (rule for rule in stratum.rules if not rule.subsumes)
    is_alone = len(stratum.relations) == 1 and stratum.relations[0].size_limit is None
    return is_alone and all(_is_monotone(r, stratum.recursive_atoms(r), best) for r in rules)


def _is_monotone(rule: Rule, premises: Sequence[Atom], best: str) -> bool:
    costs = [atom.arguments[-1] for atom in premises]
    moving = names(*costs)
    if sum(not isinstance(cost, Variable) or cost.name != "_" for cost in costs) > len(moving):
        return False

    def rises(term: Term) -> bool:
        if not isinstance(term, Call) or not names(term) & moving:
            return True
        is_difference = term.name == "-" and not names(term.arguments[1]) & moving
        return (term.name in ("+", "min", "max") or is_difference) and all(
            map(rises, term.arguments)
        )

    defined = definitions(rule.body)
    for name, term in defined.values():
        moving |= {name} if names(term) & moving else set()
    steady, rising = [*rule.head[:-1]], [rule.head[-1], *(term for _, term in defined.values())]
    for c in (c for c in rule.body if c not in defined and mentioned(c) & moving):
        if isinstance(c, Atom) and c in premises:
            steady += c.arguments[:-1]
        elif isinstance(c, Test) and c.operator[0] in "<>":
            is_cost_left = (c.operator[0] == "<") == (best == "min")
            rising.append(c.left if is_cost_left else c.right)
            steady.append(c.right if is_cost_left else c.left)
        else:
            return False
    return not names(*steady) & moving and all(map(rises, rising))
