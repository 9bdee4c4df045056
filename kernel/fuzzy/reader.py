"""A valid FML document to a model, with the checks that a schema cannot make."""

import math
from collections.abc import Iterable, Mapping
from typing import TypeVar

from kosumi.kernel.errors import Diagnostic, KosumiError, Place, did_you_mean
from kosumi.kernel.fuzzy.document import Document, Element
from kosumi.kernel.fuzzy.model import Clause, FuzzyRule, Model, RuleBase, Term, Variable
from kosumi.kernel.fuzzy.names import STRAIGHT_SHAPES

_MISSPELT_T_NORMS = {"BSUM": "BDIF", "DRS": "DRP"}
_Named = TypeVar("_Named", Term, Variable)


def read_model(document: Document) -> Model:
    return _Reader(document).model()


def _name(text: str | None) -> str:
    return " ".join((text or "").split())


def _t_norm(name: str) -> str:
    return _MISSPELT_T_NORMS.get(name, name)


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._problems: list[Diagnostic] = []
        self._variables: dict[str, Variable] = {}
        self._known_clauses: dict[tuple[str, str, str], Clause] = {}

    def model(self) -> Model:
        root = self._document.root
        knowledge_base, *rule_bases = root
        self._variables = self._by_name(map(self._variable, knowledge_base), "variable")
        bases = tuple(map(self._rule_base, rule_bases))
        model = Model(
            _name(root.get("name")), (*self._variables.values(),), bases, self._place(root)
        )
        if not model.inputs or not model.outputs:
            self._report(root, "the system needs an input variable and an output variable")
        concluded: set[Variable] = set()
        for base in bases:
            for rule in base.rules:
                for clause in rule.conditions:
                    if clause.variable.is_output and clause.variable not in concluded:
                        cause = f"'{clause.variable.name}' is an output that no earlier base gives"
                        self._problems.append(Diagnostic(rule.place, cause))
            concluded |= {c.variable for rule in base.rules for c in rule.then + rule.otherwise}
        if self._problems:
            raise KosumiError(*sorted(self._problems)[:20])
        return model

    def _place(self, element: Element) -> Place:
        return self._document.place(element.sourceline)

    def _report(self, element: Element, cause: str, hint: str = "") -> None:
        self._problems.append(Diagnostic(self._place(element), cause, hint))

    def _by_name(self, items: Iterable[_Named], kind: str) -> dict[str, _Named]:
        named: dict[str, _Named] = {}
        for item in items:
            if named.setdefault(item.name, item) is not item:
                self._problems.append(Diagnostic(item.place, f"a second {kind} '{item.name}'"))
        return named

    def _variable(self, element: Element) -> Variable:
        low, high = float(element.get("domainleft")), float(element.get("domainright"))
        if not low < high:
            self._report(element, f"the domain from {low:g} to {high:g} is empty")
        return Variable(
            name=_name(element.get("name")),
            low=low,
            high=high,
            terms=(*self._by_name(map(self._term, element), "term").values(),),
            is_output=element.get("type") == "output",
            accumulation=element.get("accumulation", "MAX"),
            defuzzifier=element.get("defuzzifier", "COG"),
            default=float(element.get("defaultValue", 0)),
            place=self._place(element),
        )

    def _term(self, element: Element) -> Term:
        shape = element[0]
        kind = shape.tag.rpartition("}")[2].removesuffix("Shape")
        if kind == "pointSet":
            points = [(float(point.get("x")), float(point.get("y"))) for point in shape]
            parameters = [
                number for point in sorted(points, key=lambda p: p[0]) for number in point
            ]
        else:
            parameters = [float(shape.get(name)) for name in sorted(shape.attrib)]
            if kind in STRAIGHT_SHAPES and parameters != sorted(parameters):
                shown = ", ".join(f"{number:g}" for number in parameters)
                self._report(shape, f"the parameters must not decrease, but are {shown}")
        if any(map(math.isnan, parameters)):
            self._report(shape, "a parameter is not a number")
        complement = element.get("complement") in ("true", "1")
        return Term(
            _name(element.get("name")), kind, (*parameters,), complement, self._place(element)
        )

    def _rule_base(self, base: Element) -> RuleBase:
        rules = []
        for number, rule in enumerate(base, 1):
            if rule.get("connector") == "or":
                connective = rule.get("orMethod", base.get("orMethod", "MAX"))
            else:
                connective = _t_norm(rule.get("andMethod", base.get("andMethod", "MIN")))
            antecedent, (then, *otherwise) = rule
            rules.append(
                FuzzyRule(
                    name=_name(rule.get("name")) or f"rule {number}",
                    conditions=self._clauses(antecedent),
                    connective=connective,
                    weight=float(rule.get("weight", 1)),
                    then=self._clauses(then, concludes=True),
                    otherwise=self._clauses(otherwise[0] if otherwise else (), concludes=True),
                    place=self._place(rule),
                )
            )
        return RuleBase(_t_norm(base.get("activationMethod", "MIN")), tuple(rules))

    def _clauses(self, elements: Iterable[Element], concludes: bool = False) -> tuple[Clause, ...]:
        clauses = []
        for element in elements:
            term, variable = element
            if term.tag.endswith("variable"):
                term, variable = variable, term
            key = (variable.text, term.text, element.get("modifier", ""))
            clause = self._known_clauses.get(key) or self._clause(variable, term, key[2])
            if clause:
                clauses.append(self._known_clauses.setdefault(key, clause))
            if clause and concludes and not clause.variable.is_output:
                self._report(element, f"a rule concludes '{clause.variable.name}', an input")
        return tuple(clauses)

    def _clause(self, variable_name: Element, term_name: Element, hedge: str) -> Clause | None:
        variable = self._named(variable_name, self._variables, "the system has no variable")
        if variable is None:
            return None
        terms = {term.name: term for term in variable.terms}
        term = self._named(term_name, terms, f"'{variable.name}' has no term")
        return Clause(variable, term, hedge) if term else None

    def _named(self, element: Element, known: Mapping[str, _Named], cause: str) -> _Named | None:
        name = _name(element.text)
        if name not in known:
            self._report(element, f"{cause} '{name}'", did_you_mean(name, known))
        return known.get(name)
