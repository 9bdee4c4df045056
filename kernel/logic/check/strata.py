"""Splitting a program into strata: sets of relations that are finished together, in order."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from kosumi.base.codes import Code
from kosumi.base.containers import by_first
from kosumi.base.errors import Diagnostic
from kosumi.kernel.logic.check.rules import (
    AS_WRITTEN,
    IN_ORDER,
    Aggregate,
    Atom,
    Condition,
    Relation,
    Rule,
    atoms,
    terms_in,
)
from kosumi.kernel.logic.syntax.tree import Call

ITERATION = "recursive_iteration_cnt"
_BEST_COST = (
    "derive each cost with a plain rule, and keep the best by subsumption: "
    "r(k, x) <= r(k, y) :- y < x."
)
_Graph = dict[Relation, list[Relation]]
_DEEPEST = 50  # Lazy strata that ask one another do so on Python's stack.


class Admission(NamedTuple):
    """How a relation takes rows from its offers, which are the first atom of `rule`."""

    rule: Rule
    subsumptions: tuple[Rule, ...]

    @property
    def offers(self) -> Relation:
        return atoms(self.rule.body)[0].relation


@dataclass(frozen=True, eq=False)
class Stratum:
    """`entries` run once, before `rules`. A `lazy` stratum derives only what it is asked for."""

    relations: tuple[Relation, ...]
    rules: tuple[Rule, ...]
    reads: tuple[Relation, ...]
    entries: tuple[Rule, ...] = ()
    lazy: bool = False
    admissions: tuple[Admission, ...] = ()

    @property
    def passes(self) -> list[Rule]:
        """The rules that give a row for each match."""
        admitting = {admission.rule for admission in self.admissions}
        return [rule for rule in self.rules if not rule.subsumes and rule not in admitting]

    @cached_property
    def counts_iterations(self) -> bool:
        return any(ITERATION in functors_of(rule) for rule in self.rules)

    @cached_property
    def goes_by_rounds(self) -> bool:
        """Whether its rows may depend on the round in which each is derived."""
        is_limited = any(relation.size_limit is not None for relation in self.relations)
        return bool(self.admissions) or is_limited or self.counts_iterations

    def recursive_atoms(self, rule: Rule) -> list[Atom]:
        return [c for c in rule.body if isinstance(c, Atom) and c.relation in self.relations]


def is_eqrel(relation: Relation) -> bool:
    return "eqrel" in relation.qualifiers


def functors_of(rule: Rule) -> set[str]:
    return {term.name for term in terms_in(rule) if isinstance(term, Call)}


def stratify(
    rules: Sequence[Rule], problems: list[Diagnostic], links: Mapping[Relation, Relation] = {}
) -> list[Stratum]:
    """Each stratum comes after those that it reads. A cycle that forbids this is a problem.

    A relation is in one stratum with its offers, which `links` gives.
    """
    rules_of = by_first((rule.relation, rule) for rule in rules)
    sources = {relation: [a.relation for a in _atoms(own)] for relation, own in rules_of.items()}
    admissions = {}
    for relation, offers in links.items():
        own = rules_of.get(relation, [])
        if offers is not relation and own:
            sources.setdefault(offers, []).append(relation)
            admitting = next(rule for rule in reversed(own) if not rule.subsumes)
            admissions[relation] = Admission(admitting, tuple(r for r in own if r.subsumes))
    strata = []
    for component in _components(sources):
        members = sorted(component, key=lambda r: r.name)
        own = [rule for relation in members for rule in rules_of.get(relation, ())]
        reads = dict.fromkeys(a.relation for a in _atoms(own) if a.relation not in members)
        if own:
            admitted = tuple(admissions[r] for r in members if r in admissions)
            strata.append(Stratum(tuple(members), tuple(own), tuple(reads), admissions=admitted))
        for rule in own:
            for atom, way in _needs_finished(rule):
                if atom.relation in members:
                    path = _shortest_path(sources, atom.relation, rule.relation)
                    steps = [r for r in [rule.relation, *path] if r not in admissions]
                    cycle = " -> ".join(relation.name for relation in steps)
                    cause = f"'{rule.relation.name}' depends on itself through {way}: {cycle}"
                    hint = f"'{atom.relation.name}' must be complete before it is used in this way"
                    if any(_is_extreme(c) and atom in atoms([c]) for c in rule.body):
                        hint = _BEST_COST
                    problems.append(Diagnostic(Code.BAD_CYCLE, atom.place, cause, hint))
    return strata


def with_lazy(
    strata: Sequence[Stratum], magic: set[Relation], whole: set[Relation], inline: set[Relation]
) -> list[Stratum]:
    """Makes lazy what is `inline`, and what is `magic` or read by that, unless needed `whole`."""
    depths = dict.fromkeys(magic, 0)
    marked = []
    for stratum in reversed(strata):
        own = set(stratum.relations)
        depth = max((depths[relation] for relation in own & depths.keys()), default=None)
        is_steered = any(r.qualifiers & {AS_WRITTEN, IN_ORDER, "no_magic"} for r in own)
        is_steered |= stratum.goes_by_rounds
        is_magic = depth is not None and depth < _DEEPEST and not is_steered and not own & whole
        marked.append(replace(stratum, lazy=is_magic or own <= inline))
        if depth is not None:
            depths |= {r: max(depths.get(r, 0), depth + is_magic) for r in stratum.reads}
    return marked[::-1]


def _components(graph: _Graph) -> Iterator[list[Relation]]:
    """The strongly connected components, each after those that it leads to, by Gabow's method.

    networkx has this too, but importing it would add 0.14 s to every run.
    """
    open_nodes: list[Relation] = []
    places: dict[Relation, int | None] = {}  # In `open_nodes`; None once in a component.
    starts: list[int] = []
    path: list[tuple[Relation | None, Iterator[Relation]]] = [(None, iter(graph))]
    while path:
        node, onward = path[-1]
        other = next(onward, None)
        if other is None:
            path.pop()
            if node and starts[-1] == places[node]:
                component, open_nodes[starts.pop() :] = open_nodes[starts[-1] :], []
                places.update(dict.fromkeys(component))
                yield component
        elif other not in places:
            starts.append(len(open_nodes))
            places[other] = len(open_nodes)
            open_nodes.append(other)
            path.append((other, iter(graph.get(other, ()))))
        elif (place := places[other]) is not None:
            while starts[-1] > place:
                starts.pop()


def _shortest_path(graph: _Graph, start: Relation, end: Relation) -> list[Relation]:
    import networkx

    return list(networkx.shortest_path(networkx.DiGraph(graph), start, end))


def _atoms(rules: Iterable[Rule]) -> Iterator[Atom]:
    return (atom for rule in rules for atom in atoms(rule.body))


def _is_extreme(condition: Condition) -> bool:
    return isinstance(condition, Aggregate) and condition.name in ("min", "max")


def _needs_finished(rule: Rule) -> Iterator[tuple[Atom, str]]:
    for condition in rule.body:
        if isinstance(condition, Atom) and condition.negated:
            yield condition, "a negation"
        elif not isinstance(condition, Atom):
            yield from ((atom, "an aggregate") for atom in atoms([condition]))
