"""Splitting a program into strata: sets of relations that are finished together, in order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from kosumi.base.codes import Code
from kosumi.base.containers import by_first
from kosumi.base.errors import Diagnostic
from kosumi.kernel.logic.check.rules import AS_WRITTEN, IN_ORDER, Atom, Relation, Rule, atoms

_Graph = dict[Relation, list[Relation]]
_DEEPEST = 50  # Lazy strata that ask one another do so on Python's stack.


@dataclass(frozen=True, eq=False)
class Stratum:
    """`entries` run once, before `rules`. A `lazy` stratum derives only what it is asked for."""

    relations: tuple[Relation, ...]
    rules: tuple[Rule, ...]
    reads: tuple[Relation, ...]
    entries: tuple[Rule, ...] = ()
    lazy: bool = False

    def recursive_atoms(self, rule: Rule) -> list[Atom]:
        return [c for c in rule.body if isinstance(c, Atom) and c.relation in self.relations]


def stratify(rules: Sequence[Rule], problems: list[Diagnostic]) -> list[Stratum]:
    """Each stratum comes after those that it reads. A cycle that forbids this is a problem."""
    rules_of = by_first((rule.relation, rule) for rule in rules)
    sources = {relation: [a.relation for a in _atoms(own)] for relation, own in rules_of.items()}
    strata = []
    for component in _components(sources):
        members = sorted(component, key=lambda r: r.name)
        own = [rule for relation in members for rule in rules_of.get(relation, ())]
        reads = dict.fromkeys(a.relation for a in _atoms(own) if a.relation not in members)
        if own:
            strata.append(Stratum(tuple(members), tuple(own), tuple(reads)))
        for rule in own:
            for atom, way in _needs_finished(rule):
                if atom.relation in members:
                    path = _shortest_path(sources, atom.relation, rule.relation)
                    cycle = " -> ".join(relation.name for relation in [rule.relation, *path])
                    cause = f"'{rule.relation.name}' depends on itself through {way}: {cycle}"
                    hint = f"'{atom.relation.name}' must be complete before it is used in this way"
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


def _needs_finished(rule: Rule) -> Iterator[tuple[Atom, str]]:
    for condition in rule.body:
        if isinstance(condition, Atom) and condition.negated:
            yield condition, "a negation"
        elif not isinstance(condition, Atom):
            yield from ((atom, "an aggregate") for atom in atoms([condition]))
