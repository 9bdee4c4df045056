"""Splitting a program into strata: sets of relations that are finished together, in order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import networkx

from kosumi.kernel.errors import Diagnostic
from kosumi.kernel.logic.rules import Fold, Match, Relation, Rule, atoms


@dataclass(frozen=True, eq=False)
class Stratum:
    """`entries` run once, before `rules`. A `lazy` stratum derives only what it is asked for."""

    relations: tuple[Relation, ...]
    rules: tuple[Rule, ...]
    reads: tuple[Relation, ...]
    entries: tuple[Rule, ...] = ()
    lazy: bool = False

    def recursive_atoms(self, rule: Rule) -> list[Match]:
        return [c for c in rule.body if isinstance(c, Match) and c.relation in self.relations]


def stratify(rules: Sequence[Rule], problems: list[Diagnostic]) -> list[Stratum]:
    """Each stratum comes after those that it reads. A cycle that forbids this is a problem."""
    graph = networkx.DiGraph()
    rules_of: dict[Relation, list[Rule]] = {}
    for rule in rules:
        rules_of.setdefault(rule.relation, []).append(rule)
        graph.add_node(rule.relation)
        graph.add_edges_from((atom.relation, rule.relation) for atom in _atoms([rule]))
    condensed = networkx.condensation(graph)
    strata = []
    for component in networkx.topological_sort(condensed):
        members = sorted(condensed.nodes[component]["members"], key=lambda r: r.name)
        own = [rule for relation in members for rule in rules_of.get(relation, ())]
        reads = dict.fromkeys(a.relation for a in _atoms(own) if a.relation not in members)
        if own:
            strata.append(Stratum(tuple(members), tuple(own), tuple(reads)))
        for rule in own:
            for atom, way in _needs_finished(rule):
                if atom.relation in members:
                    path = networkx.shortest_path(graph, rule.relation, atom.relation)
                    cycle = " -> ".join(relation.name for relation in [rule.relation, *path[::-1]])
                    cause = f"'{rule.relation.name}' depends on itself through {way}: {cycle}"
                    hint = f"'{atom.relation.name}' must be complete before it is used in this way"
                    problems.append(Diagnostic(atom.place, cause, hint))
    return strata


def _atoms(rules: Iterable[Rule]) -> Iterator[Match]:
    return (atom for rule in rules for atom in atoms(rule.body))


def _needs_finished(rule: Rule) -> Iterator[tuple[Match, str]]:
    for condition in rule.body:
        if isinstance(condition, Match) and condition.negated:
            yield condition, "a negation"
        elif isinstance(condition, Fold):
            yield from ((atom, "an aggregate") for atom in atoms(condition.body))
