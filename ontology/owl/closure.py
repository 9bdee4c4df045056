"""Running `rulesets/owl/` on the kernel: the closure as a graph, and its contradictions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.kernel.inspect.numbered import run_numbered, words_of
from kosumi.kernel.inspect.rules import Checked, Relation, load_checked, stratify
from kosumi.kernel.inspect.runs import symbols_of
from kosumi.kernel.inspect.text import FLOAT, SYMBOL
from kosumi.kernel.program import Program
from kosumi.kernel.result import Result
from kosumi.ontology.owl.axioms import Axiom, Axioms
from kosumi.ontology.owl.derivations import Derivations, Fact
from kosumi.ontology.owl.entities import Entities
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.rules.columns import Columns
from kosumi.ontology.owl.rules.graded import add_degrees, is_graded
from kosumi.ontology.owl.rules.horn import Goal, Horn, Row
from kosumi.ontology.owl.rules.ruleset import FOLDER, range_facts
from kosumi.ontology.owl.rules.specialise import Specialised, Steps
from kosumi.ontology.owl.rules.swrl import swrl_rules
from kosumi.ontology.owl.terms import SAME_AS, TYPE, Triple, as_line, is_blank, is_named, n_triples
from kosumi.ontology.owl.values import DATATYPES, DEGREE, Value, term_of

MAIN, PROBES, HIERARCHY = "main.dl", "probes.dl", "hierarchy.dl"
_PROBE = "_:probe"
_AT_A_TIME = 100_000


class Contradiction(NamedTuple):
    """`probed` are the classes whose fresh individuals it rests on."""

    reason: str
    axioms: list[Axiom]
    probed: set[str]


@cache
def _rules(file: str) -> Checked:
    return load_checked(FOLDER / file, DEFAULT_LIMITS)


@lru_cache(maxsize=8)
def _shared_program(file: str, limits: Limits) -> Program:
    """For any ontology that adds no rules. Its plans serve again."""
    return Program(str(FOLDER / file), _rules(file), limits)


class _Terms(Columns):
    """Here every column but a degree holds terms. `made` has the values that built-ins make."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(str)
        self._graph = graph
        self.made: dict[str, Value] = {}

    def cell(self, thing: str | Value, datatype: str) -> Any:
        if isinstance(thing, str) or datatype == DEGREE:
            return thing if isinstance(thing, str) else thing.value
        if thing not in self._spellings:
            self._spellings[thing] = term_of(thing)
            self.made[term_of(thing)] = thing
        return self._spellings[thing]

    def thing(self, cell: Any, datatype: str) -> Value:
        return self._graph.values.get(cell) or self.made.get(cell) or Value("", cell)

    def signature(self, goal: Goal, datatypes: Mapping[str, str]) -> tuple[str, ...]:
        return ("",) * (len(goal.arguments) - 1) + (DEGREE * (goal.relation.gives == DEGREE),)

    @cached_property
    def _spellings(self) -> dict[Value, str]:
        respelt = self._graph.respelt
        return {value: respelt.get(term, term) for term, value in self._graph.values.items()}


class Reasoner:
    """Runs the OWL rules, with the ontology's own SWRL rules and degrees.

    `entities` may be those of the schema alone, and `graph` then has all the triples. Degrees
    pass along the inferred `steps` too.
    """

    def __init__(
        self,
        entities: Entities,
        limits: Limits = DEFAULT_LIMITS,
        graph: Graph | None = None,
        steps: Steps | None = None,
    ) -> None:
        self.entities, self.graph, self._limits = entities, graph or entities.graph, limits
        self._steps = steps
        self._swrl, self.warnings = swrl_rules(entities.graph, entities.axioms)
        self._terms, self._program = _Terms(self.graph), cache(self._new_program)
        self.graded: dict[str, Row] = {}  # The key of each relation that has degrees.
        self._degrees: dict[str, list[Row]] = {}

    @cached_property
    def axioms(self) -> Axioms:
        return self.entities.axioms if self.graph is self.entities.graph else Axioms(self.graph)

    def run(self, file: str = MAIN, probed: Sequence[str] = ()) -> "Closure":
        """Each of the classes `probed` is given a fresh individual."""
        program, made = self._program(file), self._terms.made
        probes = {f"{_PROBE}{number}": class_ for number, class_ in enumerate(probed)}
        facts = range_facts(self.entities) | {"probe": [*probes.items()]}
        facts["classified"] = [(class_,) for class_ in self.entities.classes]
        facts["datatype"] = [(datatype,) for datatype in DATATYPES]
        facts |= self._degrees
        while True:  # Again if a built-in made a value, whose data ranges the rules were not told.
            count = len(made)
            result, words = run_numbered(program, *self._numbered(), facts)
            if len(made) == count:
                return Closure(self, result, words, probes)

    def _numbered(self) -> tuple[list[str], dict[str, Any]]:
        """The terms, and the rows that there may be millions of, as places in those."""
        graph, ranges = self.graph, self.entities.ranges
        values = graph.typed | self._terms.made
        numbers = graph.numbers.copy()

        def number(term: str) -> int:
            return numbers.setdefault(term, len(numbers))

        seen = np.arange(len(numbers), dtype=np.int32)
        seen[[*map(number, graph.respelt)]] = [*map(number, graph.respelt.values())]
        stated = seen[np.asarray(graph.rows)].reshape(-1, 3)
        if weights := {(*map(number, triple),) for triple in self.entities.degrees.weights}:
            stated = stated[[row not in weights for row in map(tuple, stated.tolist())]]
        typed = {number(graph.respelt.get(term, term)): value for term, value in values.items()}
        literals = np.array([*map(number, graph.literals), *typed], np.int32)
        plain = np.setdiff1d(literals, [*map(number, values), *typed])
        pairs = [(n, number(r)) for r in ranges.all for n, v in typed.items() if ranges.holds(r, v)]
        equals = stated[stated[:, 1] == numbers.get(SAME_AS, -1), 2]
        for n in np.intersect1d(equals, literals).tolist():  # A name for a value.
            value = typed.get(n) or graph.values[graph.terms[n]]
            pairs += [(n, number(name)) for name in DATATYPES if ranges.holds(name, value)]
        fits = [np.array(pairs, np.int32).reshape(-1, 2)]
        for data_range in ranges.all:
            inside = plain[ranges.holds_of_texts(data_range, (graph.terms[n][1:-1] for n in plain))]
            fits.append(np.column_stack([inside.ravel(), np.full(inside.size, number(data_range))]))
        blanks = [n for n, term in enumerate(graph.terms) if term[0] == "_"]
        rows = {"stated": stated, "literal": literals, "blank": blanks, "fits": np.vstack(fits)}
        return [*numbers], rows

    def _new_program(self, file: str) -> Program:
        checked = _rules(file)
        relations: dict[Any, Any] = {
            n: (r, [""] * len(r.types)) for n, r in checked.relations.items()
        }
        horns = [] if file == HIERARCHY else list(self._swrl)
        if file == MAIN and self.entities.degrees:
            horns += self._graded_rules(relations)
        if not horns:
            return _shared_program(file, self._limits)
        own = (self._terms.rule(horn, relations, checked.rules[0].place, "") for horn in horns)
        rules, named = [*checked.rules, *filter(None, own)], type(checked.relations)()
        named.update({relation.name: relation for relation, _ in relations.values()})
        checked = replace(checked, relations=named, rules=rules, strata=stratify(rules, []))
        return Program(str(FOLDER / file), checked, self._limits)

    def _graded_rules(self, relations: dict[Any, Any]) -> Iterator[Horn]:
        """Those of an import, reading the general relations. Their own join `relations`."""
        specialised = Specialised(self.entities, self._limits, self._steps)
        add_degrees(specialised)

        def general(goal: Goal) -> Goal:
            key, things = goal.relation, goal.arguments
            if goal.is_computed:
                return goal
            if not is_graded(key):
                return Goal(key[0], (things[0], *key[1:], *things[1:]))
            if key not in relations:
                name, types = " ".join(key), (*[SYMBOL] * (len(things) - 1), FLOAT)
                relation = Relation(name, types, types, relations["type"][0].place, graded=True)
                relations[key] = relation, [""] * (len(things) - 1) + [DEGREE]
                self.graded |= {name: key} if is_named(key[1]) else {}
            return goal

        for key in filter(is_graded, specialised.facts):
            for row in specialised.facts[key]:
                datatypes = relations[general(Goal(key, row)).relation][1]
                cells = (*map(self._terms.cell, row, datatypes),)
                self._degrees.setdefault(" ".join(key), []).append(cells)
        for horn in (rule for rule in specialised.rules if is_graded(rule.head.relation)):
            yield Horn(general(horn.head), (*map(general, horn.body),))


class Closure:
    """A finished run. `words` has the run's word for each of the graph's terms."""

    def __init__(
        self, reasoner: Reasoner, result: Result, words: Array, probes: Mapping[str, str]
    ) -> None:
        self.reasoner, self.result, self._words, self._probes = reasoner, result, words, probes
        self.derivations = Derivations(result)

    def named_triples(self, predicates: Collection[str] | None = None) -> list[Triple]:
        """What holds outright, but for each term's being the same as itself, and the derived
        members of expressions. A derived value is spelt as its subject had it."""
        rows, terms = self._rows, np.array(symbols_of(self.result), object)
        if predicates is not None:
            wanted = [word for word in np.unique(rows[:, 1]) if terms[word] in predicates]
            rows = rows[np.isin(rows[:, 1], wanted)]
        stated, triples = self.reasoner.graph.triples, zip(*terms[rows.T].tolist(), strict=True)
        in_part = {*self.reasoner.entities.degrees.weights}
        in_part -= {triple for triple, degree in self.degrees().items() if degree == 1}
        named = (t for t in triples if t[1] != TYPE or not is_blank(t[2]) or t in stated)
        return [triple for triple in named if triple not in in_part]

    def degrees(self) -> dict[Triple, float]:
        """What holds to a degree above 0, of the named classes and properties that can have one."""
        return {
            (row[0], TYPE, key[1]) if key[0] == "type" else (row[0], key[1], row[1]): row[-1]
            for name, key in self.reasoner.graded.items()
            for row in self.result[name]
            if row[-1]
        }

    def annotations(self) -> Iterator[Triple]:
        """What holds in part and is not stated so, as Fuzzy OWL 2 has it."""
        degrees = self.reasoner.entities.degrees
        for number, (triple, degree) in enumerate(self.degrees().items()):
            if degrees.weights.get(triple, 0) < degree < 1:
                yield from degrees.annotated(triple, degree, f"_:degree{number}")

    def lines(self) -> Iterator[str]:
        """The whole graph as N-Triples, in pieces of many lines."""
        rows, symbols = self._rows, symbols_of(self.result)
        terms = np.array([t if t[:1] in '<"_' else _spelt_out(t) for t in symbols], object)
        for start in range(0, len(rows), _AT_A_TIME):
            block = np.full((len(some := rows[start : start + _AT_A_TIME]), 6), " ", object)
            block[:, ::2], block[:, 5] = terms[some], " .\n"
            yield "".join(block.ravel().tolist())
        used = terms[np.flatnonzero(np.bincount(rows.ravel()))].tolist()
        same = n_triples(SAME_AS)
        yield "".join([f"{t} {same} {t} .\n" for t in dict.fromkeys([*used, same]) if t[0] != '"'])
        yield from map(as_line, self.annotations())

    @cached_property
    def _rows(self) -> Array:
        """Each once, and those of a subject together."""
        graph, derived = self.reasoner.graph, words_of(self.result, "closure")
        stated = self._words[np.asarray(graph.rows)].reshape(-1, 3)
        if graph.respelt:
            derived = self._as_written(derived, stated)
        s, p, o = np.vstack([stated, derived]).T
        count = len(symbols_of(self.result))
        predicates = np.flatnonzero(np.bincount(p))
        places = np.zeros(count, np.int64)
        places[predicates] = range(len(predicates))
        keys = np.sort(
            np.ravel_multi_index((s, places[p], o), shape := (count, len(predicates), count))
        )
        s, p, o = np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], shape)
        is_itself = (s == o) & (predicates[p] == self._word_of_same_as)
        return np.column_stack([s, predicates[p], o]).compress(~is_itself, axis=0)

    @property
    def _word_of_same_as(self) -> int:
        number = self.reasoner.graph.numbers.get(SAME_AS)
        return -1 if number is None else int(self._words[number])

    def _as_written(self, derived: Array, stated: Array) -> Array:
        """Each value as its subject had it, and no stated triple in another spelling."""
        words = {term: word for word, term in enumerate(symbols_of(self.result))}
        seen_as = {words[a]: words[b] for a, b in self.reasoner.graph.respelt.items()}
        written = stated[np.isin(stated[:, 2], [*seen_as, *seen_as.values()])].tolist()
        spelt: dict[Row, int] = {(s, seen_as.get(o, o)): o for s, _, o in written}
        spelt |= {(s, p, seen_as.get(o, o)): o for s, p, o in written}
        derived, at = derived.copy(), np.isin(derived[:, 2], [*seen_as.values()])
        some = derived[at].tolist()
        derived[at, 2] = [spelt.get((s, p, o), spelt.get((s, o), o)) for s, p, o in some]
        return derived

    @property
    def culprits(self) -> list[str]:
        """The individuals that are in a contradiction."""
        return [str(term) for (term,) in self.result["contradiction"]]

    def probed_class(self, individual: str) -> str | None:
        return self._probes.get(individual.partition(" ")[0])

    def contradiction(self, culprit: str) -> Contradiction:
        return self.explained(("contradiction", (culprit,)))

    def explained(self, fact: Fact) -> Contradiction:
        """A fact that says that something cannot be."""
        given = self.derivations.given(fact)
        axioms = self.reasoner.axioms.behind(row for name, row in given if name == "stated")
        probed = {row[1] for name, row in given if name == "probe"}
        reason = self.derivations.reason(fact, self._name) or "A SWRL rule forbids this."
        return Contradiction(reason, sorted(axioms), probed)

    def _name(self, term: str) -> str:
        part = self.reasoner.axioms.writer.part
        if not term.startswith(_PROBE):
            return part(term)
        return "'s ".join(["a member", *map(part, term.split()[1::2])])


def _spelt_out(symbol: str) -> str:
    """A symbol that the rules made up is left as it is."""
    return n_triples(symbol) if ":" in symbol[:6] and symbol[0] != "{" else symbol
