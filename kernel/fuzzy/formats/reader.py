"""A valid FML document to a model, with the checks that a schema cannot make."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place, did_you_mean
from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats.document import Document, Element, tag
from kosumi.kernel.fuzzy.model import Clause, FuzzyRule, Junction, Model, RuleBase, Term, Variable
from kosumi.kernel.fuzzy.names import STRAIGHT_SHAPES

_MISSPELT_T_NORMS = {"BSUM": "BDIF", "DRS": "DRP"}
VARIABLE_TAGS = {
    m.FUZZY: "fuzzyVariable",
    m.TSK: "tskVariable",
    m.TSUKAMOTO: "tsukamotoVariable",
    m.AGGREGATED: "aggregatedFuzzyVariable",
    m.CLOUD: "anYaDataCloud",
}
_KINDS = {name: kind for kind, name in VARIABLE_TAGS.items()}
_CONCLUDED_BY = {m.MAMDANI: (m.FUZZY,), m.TSK: (m.TSK,), m.TSUKAMOTO: (m.TSUKAMOTO,)}
_MOST_PROBLEMS = 20
_DEEPEST_DEFINITION = 100
_Named = TypeVar("_Named", Term, Variable)


def read_model(document: Document) -> Model:
    return _Reader(document).model()


def _name(text: str | None) -> str:
    return " ".join((text or "").split())


def _t_norm(name: str) -> str:
    return _MISSPELT_T_NORMS.get(name, name)


def _labels(element: Element) -> dict[str, str]:
    return {key: element.get(key) for key in ("scale", "networkAddress") if element.get(key)}


def _uses(element: Element, leaf: str) -> set[str]:
    return {_name(name.text) for name in element.iterfind(f".//{{*}}{leaf}")}


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._problems: list[Diagnostic] = []
        self._variables: dict[str, Variable] = {}
        self._known_clauses: dict[tuple[str, str, str], Clause] = {}

    def model(self) -> Model:
        root = self._document.root
        knowledge_base, *rule_bases = root
        variables = self._define(knowledge_base, "variable", self._variable, self._variables)
        self._stop_on_problems()
        bases = tuple(map(self._rule_base, rule_bases))
        name, place = _name(root.get("name")), self._place(root)
        model = Model(name, variables, bases, place, _labels(root), _labels(knowledge_base))
        self._check_whole(model)
        self._stop_on_problems()
        return model

    def _stop_on_problems(self) -> None:
        if self._problems:
            raise KosumiError(*sorted(self._problems)[:_MOST_PROBLEMS])

    def _check_whole(self, model: Model) -> None:
        if not model.inputs:
            self._problems.append(
                Diagnostic(Code.BAD_FUZZY_SYSTEM, model.place, "the system has no input variable")
            )
        sizes = (1, 1 + len(model.inputs))
        for term in (term for variable in model.outputs for term in variable.terms):
            if term.shape == m.TSK and len(term.parameters) not in sizes:
                cause = f"this term needs {sizes[1]} values: a constant, then one for each input"
                self._problems.append(Diagnostic(Code.BAD_FUZZY_SYSTEM, term.place, cause))
        concluded: set[Variable] = set()
        for base in model.rule_bases:
            for rule in base.rules:
                pending = list(rule.conditions)
                while pending:
                    clause = pending.pop()
                    if clause.variable.kind == m.AGGREGATED and clause.term.junction:
                        pending += clause.term.junction.clauses()
                    elif clause.variable.is_output and clause.variable not in concluded:
                        cause = f"'{clause.variable.name}' is an output that no earlier base gives"
                        self._problems.append(Diagnostic(Code.BAD_FUZZY_SYSTEM, rule.place, cause))
            concluded |= {c.variable for rule in base.rules for c in rule.then + rule.otherwise}

    def _place(self, element: Element) -> Place:
        return self._document.place(element.sourceline)

    def _report(self, element: Element, cause: str, hint: str = "") -> None:
        self._problems.append(Diagnostic(Code.BAD_FUZZY_SYSTEM, self._place(element), cause, hint))

    def _define(
        self,
        parent: Element,
        kind: str,
        build: Callable[[Element], _Named],
        known: dict[str, _Named],
    ) -> tuple[_Named, ...]:
        """Build each child after those that it is defined from. Returns them in written order."""
        elements: dict[str, Element] = {}
        for element in parent:
            if elements.setdefault(name := _name(element.get("name")), element) is not element:
                self._report(element, f"a second {kind} '{name}'")
        leaf = "variable" if kind == "variable" else "termName"
        needs = {name: _uses(element, leaf) & elements.keys() for name, element in elements.items()}
        for _ in range(_DEEPEST_DEFINITION):
            for name in [name for name in needs if needs[name] <= known.keys()]:
                known[name] = build(elements[name])
                del needs[name]
        for name in needs:
            self._report(elements[name], f"the {kind} '{name}' is defined in a circle")
        return tuple(known[name] for name in elements if name in known)

    def _variable(self, element: Element) -> Variable:
        kind, name = _KINDS[tag(element)], _name(element.get("name"))
        low, high = (
            float(element.get("domainleft", "-inf")),
            float(element.get("domainright", "inf")),
        )
        if not low < high:
            self._report(element, f"the domain from {low:g} to {high:g} is empty")
        variable = Variable(
            name=name,
            kind=kind,
            low=low,
            high=high,
            terms=(),
            is_output=element.get("type") == "output",
            accumulation=element.get("accumulation", "MAX"),
            defuzzifier=element.get("defuzzifier", "COG")
            if kind == m.FUZZY
            else element.get("combination", "WA"),
            default=float(element.get("defaultValue", 0)),
            place=self._place(element),
            labels=_labels(element),
        )
        if kind == m.CLOUD:
            data = tuple(float(datum.text) for datum in element)
            return replace(variable, terms=(Term(name, m.CLOUD, data, variable.place),))
        known: dict[str, Term] = {}
        terms = self._define(element, "term", lambda e: self._term(e, variable, known), known)
        return replace(variable, terms=terms)

    def _term(self, element: Element, variable: Variable, siblings: dict[str, Term]) -> Term:
        shape = element[0]
        kind = tag(shape).removesuffix("Shape").removesuffix("Monotonic")
        complement = element.get("complement") == "true"
        term = Term(_name(element.get("name")), kind, (), self._place(element), complement)
        if kind in ("and", "or", "circularDefinition"):
            top = shape[0] if kind == "circularDefinition" else shape
            return replace(term, shape=m.JUNCTION, junction=self._junction(top, variable, siblings))
        if kind == "custom":
            return replace(
                term, shape=shape.get("name"), texts=tuple(p.get("value") for p in shape)
            )
        if variable.kind == m.TSK:
            if element.get("order") == "0" and len(element) > 1:
                self._report(element, "a term of order 0 has one value")
            term = replace(term, shape=m.TSK, parameters=tuple(float(v.text) for v in element))
        elif kind == m.POINT_SET:
            term = self._point_set(shape, term)
        else:
            parameters = [float(shape.get(name)) for name in sorted(shape.attrib)]
            if kind in STRAIGHT_SHAPES and parameters != sorted(parameters):
                shown = ", ".join(f"{number:g}" for number in parameters)
                self._report(shape, f"the parameters are out of order: {shown} must not decrease")
            term = replace(term, parameters=tuple(parameters))
        if any(map(math.isnan, term.parameters)):
            self._report(shape, "a parameter is not a number")
        return term

    def _point_set(self, shape: Element, term: Term) -> Term:
        points = sorted(((float(p.get("x")), float(p.get("y"))) for p in shape), key=lambda p: p[0])
        xs, ys = map(list, zip(*points, strict=True))
        method = shape.get("interpolationMethod", "linear")
        if method != "linear" and len(set(xs)) < len(xs):
            self._report(shape, f"{method} interpolation needs a different x for each point")
        if "Monotonic" in tag(shape) and sorted(ys) not in (ys, ys[::-1]):
            self._report(shape, "these points both rise and fall, so the shape has no inverse")
        parameters = tuple(number for point in points for number in point)
        return replace(
            term,
            parameters=parameters,
            interpolation=method,
            spline_degree=int(shape.get("degree", 3)),
        )

    def _junction(
        self, element: Element, variable: Variable, siblings: dict[str, Term]
    ) -> Junction | None:
        sides: list[Junction | Clause | None] = []
        for side in element:
            if tag(side) == "clause":
                sides += self._conditions([side]) or [None]
            elif tag(side) == "termName":
                term = self._named(side, siblings, f"'{variable.name}' has no term")
                hedge = "not" * (side.get("complement") == "true")
                sides.append(Clause(variable, term, hedge) if term else None)
            else:
                sides.append(self._junction(side, variable, siblings))
        is_and, (left, right) = tag(element) == "and", sides
        norm = _t_norm(element.get("t-norm", "MIN")) if is_and else element.get("t-conorm", "MAX")
        return Junction(is_and, norm, left, right) if left and right else None

    def _rule_base(self, base: Element) -> RuleBase:
        kind, rules = tag(base).removesuffix("RuleBase"), []
        for number, rule in enumerate(base, 1):
            is_and = rule.get("connector") != "or"
            if is_and:
                norm = _t_norm(rule.get("andMethod", base.get("andMethod", "MIN")))
            else:
                norm = rule.get("orMethod", base.get("orMethod", "MAX"))
            antecedent, (then, *otherwise) = rule
            rules.append(
                FuzzyRule(
                    name=_name(rule.get("name")) or f"rule-{number}",
                    conditions=self._cloud(antecedent[0])
                    if kind == m.ANYA
                    else self._conditions(antecedent),
                    is_and=is_and,
                    norm=norm,
                    weight=float(rule.get("weight", 1)),
                    then=self._conclusions(then, kind),
                    otherwise=self._conclusions(otherwise[0] if otherwise else (), kind),
                    place=self._place(rule),
                    labels=_labels(rule),
                )
            )
        activation = _t_norm(base.get("activationMethod", "MIN"))
        return RuleBase(
            _name(base.get("name")),
            kind,
            activation,
            tuple(rules),
            self._place(base),
            _labels(base),
        )

    def _cloud(self, element: Element) -> tuple[Clause, ...]:
        clouds = {name: v for name, v in self._variables.items() if v.kind == m.CLOUD}
        cloud = self._named(element, clouds, "the system has no data cloud")
        return (Clause(cloud, cloud.terms[0]),) if cloud else ()

    def _conditions(self, elements: Iterable[Element]) -> tuple[Clause, ...]:
        clauses = []
        for element in elements:
            if clause := self._clause(element):
                clauses.append(clause)
                if clause.variable.kind in (m.TSK, m.CLOUD):
                    self._report(element, f"'{clause.variable.name}' has no fuzzy sets to test")
        return tuple(clauses)

    def _conclusions(self, elements: Iterable[Element], base_kind: str) -> tuple[Clause, ...]:
        clauses = []
        for element in elements:
            if clause := self._clause(element):
                clauses.append(clause)
                name, kind = clause.variable.name, clause.variable.kind
                if not clause.variable.is_output:
                    self._report(element, f"a rule concludes '{name}', which is an input")
                elif kind not in _CONCLUDED_BY.get(base_kind, (kind,)):
                    self._report(
                        element, f"a {base_kind} rule cannot conclude the {kind} variable '{name}'"
                    )
        return tuple(clauses)

    def _clause(self, element: Element) -> Clause | None:
        variable_name, term_name = element
        key = (variable_name.text, term_name.text, element.get("modifier", ""))
        if key not in self._known_clauses:
            variable = self._named(variable_name, self._variables, "the system has no variable")
            if variable is None:
                return None
            terms = {term.name: term for term in variable.terms}
            if not (term := self._named(term_name, terms, f"'{variable.name}' has no term")):
                return None
            self._known_clauses[key] = Clause(variable, term, key[2])
        return self._known_clauses[key]

    def _named(self, element: Element, known: Mapping[str, _Named], cause: str) -> _Named | None:
        name = _name(element.text)
        if name not in known:
            self._report(element, f"{cause} '{name}'", did_you_mean(name, known))
        return known.get(name)
