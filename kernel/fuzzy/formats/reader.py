"""A valid FML document to a model, with the checks that a schema cannot make."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place, did_you_mean
from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats.document import Document, Element, tag
from kosumi.kernel.fuzzy.formula import parse_formula
from kosumi.kernel.fuzzy.model import Clause, FuzzyRule, Junction, Model, RuleBase, Term, Variable
from kosumi.kernel.fuzzy.names import HEDGES, MONOTONIC_SHAPES, OURS, SHAPES, STRAIGHT_SHAPES

_MISSPELT_T_NORMS = {"BSUM": "BDIF", "DRS": "DRP"}
VARIABLE_TAGS = {
    m.FUZZY: "fuzzyVariable",
    m.TSK: "tskVariable",
    m.TSUKAMOTO: "tsukamotoVariable",
    m.AGGREGATED: "aggregatedFuzzyVariable",
    m.CLOUD: "anYaDataCloud",
}
_KINDS = {name: kind for kind, name in VARIABLE_TAGS.items()}
_CONCLUDED_BY = {m.MAMDANI: (m.FUZZY,), m.TSK: (m.TSK,), m.TSUKAMOTO: (m.TSUKAMOTO, m.TSK)}
_MOST_PROBLEMS = 20
_DEEPEST_DEFINITION = 100
_GREATEST = 1e100
_Named = TypeVar("_Named", Term, Variable)


def read_model(document: Document) -> Model:
    return _Reader(document).model()


def _name(text: str | None) -> str:
    return " ".join((text or "").split())


def _t_norm(name: str) -> str:
    return _MISSPELT_T_NORMS.get(name, name)


def _operator(name: str) -> str:
    """Our name for one that the standard lacks and Kosumi has. Any other stays as it is."""
    words = name.removeprefix(OURS).split("+")
    return " ".join(words) if name.startswith(OURS) and {*words} <= {*HEDGES, "SUM", "WS"} else name


def _flag(element: Element, name: str, default: bool) -> bool:
    return bool(element.get(name, str(default)).lower() == "true")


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
            self._report(model.place, "the system has no input variable")
        sizes, valued = (1, 1 + len(model.inputs)), [*model.inputs, *model.outputs]
        for variable, term in ((v, term) for v in valued for term in v.terms):
            if term.shape == m.TSK and len(term.parameters) not in sizes:
                cause = f"this term needs {sizes[1]} values: a constant, and one for each input"
                self._report(term.place, cause)
            elif term.shape == m.FORMULA:
                try:
                    parse_formula(term.texts[0], m.formula_places(variable, valued))
                except ValueError as problem:
                    self._report(term.place, str(problem))
        concluded: set[Variable] = set()
        for base in model.rule_bases:
            for rule in base.rules:
                parts = (part for clause in rule.conditions for part in clause.within())
                tested = {c.variable for c in parts if isinstance(c, Clause) and c.variable.terms}
                for name in (v.name for v in tested - concluded if v.is_output):
                    self._report(rule.place, f"'{name}' is an output that no earlier base gives")
            concluded |= {c.variable for rule in base.rules for c in rule.then + rule.otherwise}

    def _place(self, element: Element) -> Place:
        return self._document.place(element.sourceline)

    def _report(self, at: Element | Place, cause: str, hint: str = "") -> None:
        place = at if isinstance(at, Place) else self._place(at)
        self._problems.append(Diagnostic(Code.BAD_FUZZY_SYSTEM, place, cause, hint))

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
        kind = m.TSK if kind == m.TSUKAMOTO and _flag(element, "takagiSugeno", False) else kind
        low, high = (
            float(element.get("domainleft", "-inf")),
            float(element.get("domainright", "inf")),
        )
        is_output = element.get("type") == "output"
        method = (
            element.get("defuzzifier", "COG")
            if kind == m.FUZZY
            else element.get("combination", "WA")
        )
        if not low < high:
            self._report(element, f"the domain from {low:g} to {high:g} is empty")
        elif is_output and kind == m.FUZZY and not math.isfinite(high - low):
            self._report(
                element, f"the output '{name}' needs a finite range to be defuzzified over"
            )
        variable = Variable(
            name=name,
            kind=kind,
            low=low,
            high=high,
            terms=(),
            is_output=is_output,
            accumulation=_operator(element.get("accumulation", "MAX")),
            defuzzifier=_operator(method),
            default=float(element.get("defaultValue", 0)),
            place=self._place(element),
            labels=_labels(element),
            is_locked=_flag(element, "lockRange", kind == m.FUZZY and not is_output),
            declares_default=_flag(element, "declaresDefault", "defaultValue" in element.attrib),
            keeps_previous=is_output and _flag(element, "lockPrevious", False),
            merges_rules=_flag(element, "mergesRules", False),
            is_enabled=_flag(element, "enabled", True),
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
            term = self._custom(shape, term, variable)
        elif kind == "tskValue":
            if element.get("order") == "0" and len(element) > 1:
                self._report(element, "a term of order 0 has one value")
            term = replace(term, shape=m.TSK, parameters=tuple(float(v.text) for v in element))
        elif kind == m.POINT_SET:
            term = self._point_set(shape, term)
        else:
            term = replace(
                term, parameters=tuple(float(shape.get(n)) for n in sorted(shape.attrib))
            )
        if term.shape in STRAIGHT_SHAPES and [*term.parameters] != sorted(term.parameters):
            shown = ", ".join(f"{number:g}" for number in term.parameters)
            self._report(shape, f"the parameters are out of order: {shown} must not decrease")
        if not all(abs(number) <= _GREATEST for number in term.parameters):
            self._report(shape, "a parameter is not a finite number")
        return term

    def _custom(self, shape: Element, term: Term, variable: Variable) -> Term:
        """One of Kosumi's own has its parameters and perhaps a height."""
        name, texts = shape.get("name").removeprefix(OURS), tuple(p.get("value") for p in shape)
        sizes = (
            {m.POINT_SET: len(texts) // 2 * 2, m.TSK: len(texts)} if variable.kind == m.TSK else {}
        )
        size = len(SHAPES.get(name, "")) or sizes.get(name)
        if name == m.FORMULA and len(texts) == 1 and variable.kind != m.TSUKAMOTO:
            return replace(term, shape=name, texts=texts)
        if not size and name != m.FORMULA:
            return replace(term, shape=shape.get("name"), texts=texts)
        try:
            *parameters, height = [*map(float, texts), 1.0][: (size or 0) + 1]
        except ValueError:
            parameters, height = [], 1.0
        if variable.kind == m.TSUKAMOTO and (name not in MONOTONIC_SHAPES or height != 1):
            self._report(shape, "a Tsukamoto term must only rise or only fall, between 0 and 1")
        elif len(parameters) != size or len(texts) > size + 1 or not 0 <= height <= 1:
            self._report(shape, f"{name} takes {size} numbers, and perhaps a height from 0 to 1")
        return replace(term, shape=name, parameters=tuple(parameters), height=height)

    def _point_set(self, shape: Element, term: Term) -> Term:
        points = sorted(((float(p.get("x")), float(p.get("y"))) for p in shape), key=lambda p: p[0])
        xs, ys = map(list, zip(*points, strict=True))
        method = shape.get("interpolationMethod", "linear")
        if method != "linear" and len(set(xs)) < len(xs):
            self._report(shape, f"{method} interpolation needs a different x for each point")
        if "Monotonic" in tag(shape) and sorted(ys) not in (ys, ys[::-1]):
            self._report(shape, "these points both rise and fall, so the shape has no inverse")
        parameters, degree = (
            tuple(n for point in points for n in point),
            int(shape.get("degree", 3)),
        )
        return replace(term, parameters=parameters, interpolation=method, spline_degree=degree)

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
        return Junction(is_and, _operator(norm), left, right) if left and right else None

    def _rule_base(self, base: Element) -> RuleBase:
        kind, rules = tag(base).removesuffix("RuleBase"), []
        for number, rule in enumerate(base, 1):
            is_and = rule.get("connector") != "or"
            if is_and:
                norm = _t_norm(rule.get("andMethod", base.get("andMethod", "MIN")))
            else:
                norm = _operator(rule.get("orMethod", base.get("orMethod", "MAX")))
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
        name, place = _name(base.get("name")), self._place(base)
        is_enabled = _flag(base, "enabled", True)
        return RuleBase(name, kind, activation, tuple(rules), place, _labels(base), is_enabled)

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
                elif (
                    kind == m.TSUKAMOTO
                    and (clause.hedge or clause.term.complement)
                    and (" " in clause.hedge or clause.term.shape in ("sigmoid", "concave"))
                ):
                    self._report(element, f"Kosumi cannot find the inverse of '{clause}'")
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
            hedge = _operator(key[2])
            self._known_clauses[key] = Clause(
                variable, term, hedge, self._document.hedge_words.get(hedge, "")
            )
        return self._known_clauses[key]

    def _named(self, element: Element, known: Mapping[str, _Named], cause: str) -> _Named | None:
        name = _name(element.text)
        if name not in known:
            self._report(element, f"{cause} '{name}'", did_you_mean(name, known))
        return known.get(name)
