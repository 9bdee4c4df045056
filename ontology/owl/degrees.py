"""The annotations of Fuzzy OWL 2: degrees of axioms, fuzzy datatypes, and the ontology's logic.

Each is a `fuzzyLabel`, whose text is XML. `type="fml"` is ours, and names a fuzzy system's term.
"""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place, did_you_mean, error
from kosumi.base.files import read_bytes
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.terms import TYPE, Triple, is_blank, is_literal, literal, literal_parts
from kosumi.ontology.owl.values import NUMERIC, Value, number, text_of

ANNOTATED = ("owl:annotatedSource", "owl:annotatedProperty", "owl:annotatedTarget")
_T_NORMS = {"zadeh": "min", "goedel": "min", "lukasiewicz": "bdif", "product": "prod"}
_LABEL = "<https://kosumi.example/fuzzy#fuzzyLabel>"
# The corners of a trapezoid, as each shape's parameters give them. `-` is without end.
_SHAPES = {"leftshoulder": "--ab", "rightshoulder": "ab--", "triangular": "abbc"}
_SHAPES |= {"trapezoidal": "abcd", "crisp": "aabb"}
_DEEPEST = 20
_FuzzySet = Callable[[float], float]


class Degrees:
    """`weights` has each axiom that holds to a degree below 1, as rules see its triple. `sets` has
    each fuzzy datatype, `t_norm` names the kernel's functor for "and", and `files` are the fuzzy
    systems that were read."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.weights: dict[Triple, float] = {}
        self.sets: dict[str, _FuzzySet] = {}
        self.t_norm = "min"
        self.files: list[str] = []
        self.warnings: list[Diagnostic] = []
        self._labels = [
            p for p in graph.by_predicate if p.endswith(("#fuzzyLabel>", "/fuzzyLabel>"))
        ]
        for label in self._labels:
            for s, o in graph.pairs(label):
                self._read(s, o, graph.place((s, label, o)))
        self.weights = {triple: degree for triple, degree in self.weights.items() if degree < 1}

    def __bool__(self) -> bool:
        return bool(self.weights or self.sets)

    def membership(self, datatype: str, value: Value) -> float:
        x = float(text_of(value)) if value.family in NUMERIC else math.nan
        return 0.0 if math.isnan(x) else round(self.sets[datatype](x), 12)

    def annotated(self, triple: Triple, degree: float, node: str) -> list[Triple]:
        """The triples that state an axiom to a degree."""
        label, value = [*self._labels, _LABEL][0], text_of(decimal(degree))
        text = f'<fuzzyOwl2 fuzzyType="axiom"><Degree value="{value}"/></fuzzyOwl2>'
        said = [(TYPE, "owl:Axiom"), *zip(ANNOTATED, triple, strict=True), (label, literal(text))]
        return [triple, *((node, p, o) for p, o in said)]

    def _read(self, subject: str, text: str, place: Place) -> None:
        from xml.parsers import expat  # Far quicker to import than lxml.

        elements: list[tuple[str, dict[str, str]]] = []
        parser = expat.ParserCreate()
        parser.StartElementHandler = lambda name, given: elements.append((name.lower(), given))
        try:
            parser.Parse(literal_parts(text)[0].strip() if is_literal(text) else "", True)
            name, given = elements[1]
            self._use(subject, name, given, place)
        except KosumiError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as problem:
            lacks = f"it lacks {problem}" if isinstance(problem, KeyError) else problem
            hint = 'one is <fuzzyOwl2 fuzzyType="axiom"><Degree value="0.8"/></fuzzyOwl2>'
            cause = f"this fuzzyLabel is malformed: {lacks if elements[1:] else 'it says nothing'}"
            raise error(Code.MALFORMED_FILE, place, cause, hint) from None

    def _use(self, subject: str, name: str, given: dict[str, str], place: Place) -> None:
        kind = given.get("type", given.get("logic", "")).lower()
        if name == "degree" and (triples := annotated_triples(self._graph, subject)):
            if not 0 <= (degree := float(given["value"])) <= 1:
                raise ValueError(f"the degree {given['value']} is not from 0 to 1")
            for s, p, o in triples:
                triple = s, p, self._graph.respelt.get(o, o)
                self.weights[triple] = max(degree, self.weights.get(triple, 0))
        elif name == "datatype" and kind in _SHAPES:
            self.sets[subject] = _trapezoid(_SHAPES[kind], given)
        elif name == "datatype" and kind == "fml":
            self.sets[subject] = self._term_of_a_system(given, place)
        elif name == "fuzzylogic" and kind in _T_NORMS:
            self.t_norm = _T_NORMS[kind]
        else:
            cause = f"this fuzzyLabel is not used: there are no rules for such a {kind} {name}"
            cause = " ".join(cause.split())
            self.warnings.append(Diagnostic(Code.AXIOM_LEFT_OUT, place, cause, "", "warning"))

    def _term_of_a_system(self, given: dict[str, str], place: Place) -> _FuzzySet:
        import numpy as np

        from kosumi.kernel.fuzzy.model import FUZZY, TSUKAMOTO
        from kosumi.kernel.fuzzy.system import parse_fml
        from kosumi.kernel.fuzzy.working import memberships

        path = Path(place.file).parent / given["system"]
        system = parse_fml(read_bytes(path, self._graph.limits, place), str(path))
        self.files.append(str(path))

        def position(what: str, among: Any) -> int:
            if given[what] not in (names := [one.name for one in among]):
                cause = f"{path.name} has no such {what}: '{given[what]}'"
                hint = did_you_mean(given[what], names) or f"it has {', '.join(names)}"
                raise error(Code.UNKNOWN_NAME, place, cause, hint)
            return names.index(given[what])

        variables = [v for v in system.model.variables if v.kind in (FUZZY, TSUKAMOTO)]
        variable = variables[position("variable", variables)]
        term, flat = position("term", variable.terms), system.flattened
        return cache(lambda x: min(float(memberships(flat, variable, np.array([x]))[0, term]), 1))


def annotated_triples(graph: Graph, node: str) -> list[Triple]:
    """The triple that an `owl:Axiom` annotates. It may have copies of the expressions."""
    s, p, o = (graph.one(node, part) for part in ANNOTATED)
    if (s, p, o) in graph.triples or not (s and p and o):
        return [(s, p, o)] * bool(s and p and o)

    def shape(term: str, depth: int = 0) -> Any:
        about = graph.about(term).items() if is_blank(term) and depth < _DEEPEST else ()
        parts = ((how, first) for how, [first, *_] in about if how not in (TYPE, p))
        return frozenset((how, shape(first, depth + 1)) for how, first in parts) or term

    pairs = graph.pairs(p) if is_blank(s) else ((s, other) for other in graph.objects(s, p))
    return [(a, p, b) for a, b in pairs if (shape(a), shape(b)) == (shape(s), shape(o))]


def decimal(degree: float) -> Value:
    return number(round(degree, 12))


def _trapezoid(corners: str, given: dict[str, str]) -> _FuzzySet:
    ends = (-math.inf, -math.inf, math.inf, math.inf)
    a, b, c, d = (
        end if k == "-" else float(given[k]) for k, end in zip(corners, ends, strict=True)
    )
    if not a <= b <= c <= d:
        raise ValueError("its parameters are out of order")

    def membership(x: float) -> float:
        if b <= x <= c:
            return 1.0
        return (x - a) / (b - a) if a < x < b else (d - x) / (d - c) if c < x < d else 0.0

    return membership
