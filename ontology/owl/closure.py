"""Running all of `rulesets/owl/` on the kernel: the closure as a graph, and its contradictions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

from kosumi.base.containers import nearest_first
from kosumi.base.errors import Place
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.kernel.explain.proof import Proof
from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.inspect.rules import Checked, load_checked, show_fact, stratify
from kosumi.kernel.inspect.runs import fill_sentence, prove
from kosumi.kernel.program import Program
from kosumi.kernel.result import Result
from kosumi.ontology.owl.axioms import Axiom, Axioms
from kosumi.ontology.owl.entities import Entities
from kosumi.ontology.owl.rules.columns import Columns
from kosumi.ontology.owl.rules.horn import Goal, Row
from kosumi.ontology.owl.rules.ruleset import FOLDER, schema_facts
from kosumi.ontology.owl.rules.swrl import swrl_rules
from kosumi.ontology.owl.terms import SAME_AS, Triple, is_blank, is_literal, n_triples
from kosumi.ontology.owl.values import DATATYPES, Value, term_of

_PROBE = "_:probe"


class Contradiction(NamedTuple):
    """`probed` are the classes whose fresh individuals it rests on."""

    reason: str
    axioms: list[Axiom]
    probed: set[str]


@cache
def _rules(file: str) -> Checked:
    return load_checked(FOLDER / file, DEFAULT_LIMITS)


class _Terms(Columns):
    """Here every column holds terms. `values` gains those that SWRL's built-ins make."""

    def __init__(self, spellings: Mapping[Value, str]) -> None:
        super().__init__(str)
        self._spellings: dict[Value, str] = dict(spellings)
        self.values = {term: value for value, term in spellings.items()}

    def cell(self, thing: str | Value, datatype: str) -> str:
        if isinstance(thing, str):
            return thing
        term = self._spellings.setdefault(thing, term_of(thing))
        self.values.setdefault(term, thing)
        return term

    def thing(self, cell: Any, datatype: str) -> Value:
        return self.values.get(cell) or Value("", cell)

    def signature(self, goal: Goal, datatypes: Mapping[str, str]) -> tuple[str, ...]:
        return ("",) * len(goal.arguments)


class Reasoner:
    """Runs the OWL rules, and the ontology's own SWRL rules, on its triples."""

    def __init__(self, entities: Entities, limits: Limits = DEFAULT_LIMITS) -> None:
        self.entities, self.axioms, self._limits = entities, Axioms(entities.graph), limits
        self._swrl, self.warnings = swrl_rules(entities.graph, self.axioms)
        self._terms = _Terms(entities.graph.spellings)
        self._program = cache(self._new_program)

    def run(self, probed: Sequence[str] = ()) -> "Closure":
        """Each of the classes `probed` is given a fresh individual."""
        program, values = self._program("probes.dl" if probed else "main.dl"), self._terms.values
        probes = {f"{_PROBE}{number}": class_ for number, class_ in enumerate(probed)}
        while True:  # Again if a built-in made a value, whose data ranges the rules were not told.
            count = len(values)
            result = program.run(self._facts() | ({"probe": [*probes.items()]} if probes else {}))
            if len(values) == count:
                return Closure(self, result, probes)

    def _facts(self) -> dict[str, list[Row]]:
        graph, ranges, values = self.entities.graph, self.entities.ranges, self._terms.values
        facts = schema_facts(graph, ranges)
        pairs = [(term, data_range) for data_range in ranges.all for term in values]
        named = (graph.spellings[graph.values[o]] for _, o in graph.pairs(SAME_AS) if is_literal(o))
        pairs += [(term, datatype) for term in named for datatype in DATATYPES]
        return facts | {
            "literal": [(term,) for term in values],
            "fits": [pair for pair in pairs if ranges.holds(pair[1], values[pair[0]])],
            "datatype": [(datatype,) for datatype in DATATYPES],
        }

    def _new_program(self, file: str) -> Program:
        checked = _rules(file)
        relations = {name: (r, [""] * len(r.types)) for name, r in checked.relations.items()}
        rules = list(checked.rules)
        for horn in self._swrl:
            axiom = self.axioms.of(horn.body[0].arguments)
            rules += filter(None, [self._terms.rule(horn, relations, axiom.place, "")])
        if self._swrl:
            checked = replace(checked, rules=rules, strata=stratify(rules, []))
        return Program(str(FOLDER / file), checked, self._limits)


class Closure:
    def __init__(self, reasoner: Reasoner, result: Result, probes: Mapping[str, str]) -> None:
        self._graph, self._axioms = reasoner.entities.graph, reasoner.axioms
        self._result, self._probes = result, probes

    def triples(self) -> list[Triple]:
        """Those stated, and then the rest. A derived value is spelt as its subject had it."""
        stated = self._graph.by_value
        spelt = {(s, o): written[2] for (s, _, o), written in stated.items() if is_literal(o)}
        rows: list[Any] = self._result["closure"]
        return [*self._graph.triples] + [
            (s, p, spelt.get((s, o), o))
            for s, p, o in rows
            if (s, p, o) not in stated and not is_blank(p)
        ]

    def lines(self) -> Iterator[str]:
        written = cache(n_triples)
        return (f"{written(s)} {written(p)} {written(o)} .\n" for s, p, o in self.triples())

    @property
    def culprits(self) -> list[str]:
        """The individuals that are in a contradiction."""
        return [str(term) for (term,) in self._result["contradiction"]]

    def probed_class(self, individual: str) -> str | None:
        return self._probes.get(individual.partition(" ")[0])

    def contradiction(self, culprit: str) -> Contradiction:
        proof = prove(self._result, "contradiction", [culprit])
        assert proof
        steps = nearest_first([proof], lambda step: step.children)
        given = [self._given[step.fact] for step in steps if step.fact in self._given]
        axioms = self._axioms.behind(row for row in given if len(row) == 3)
        probed = {row[1] for row in given if len(row) == 2}
        return Contradiction(self._reason(proof), sorted(axioms), probed)

    @cached_property
    def _given(self) -> dict[str, Row]:
        rows = {"stated": self._graph.by_value, "probe": self._probes.items()}
        return {show_fact(name, row): row for name, some in rows.items() for row in some}

    def _reason(self, proof: Proof) -> str:
        rules = checked_of(self._result).rules
        place = Place(proof.file, proof.line)
        sentence = next(r.sentence for r in rules if replace(r.place, column=0) == place)
        names = {name: self._name(str(term)) for name, term in proof.bindings.items()}
        return fill_sentence(sentence, names) or "A SWRL rule forbids this."

    def _name(self, term: str) -> str:
        if not term.startswith(_PROBE):
            return self._axioms.writer.part(term)
        return "'s ".join(["a member", *map(self._axioms.writer.part, term.split()[1::2])])
