"""A model as IEEE 1855 FML."""

import math
from collections.abc import Sequence

from lxml import etree

from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats.document import Element, add, new_root
from kosumi.kernel.fuzzy.formats.reader import VARIABLE_TAGS
from kosumi.kernel.fuzzy.model import Clause, Junction, Model, RuleBase, Term, Variable
from kosumi.kernel.fuzzy.names import CUSTOM


def number(value: float) -> str:
    """The shortest form that reads back exactly."""
    return repr(float(value)).removesuffix(".0").replace("nan", "NaN").replace("inf", "INF")


def write(model: Model, warnings: list[str]) -> str:
    return serialised(fml_tree(model))


def serialised(root: Element) -> str:
    etree.indent(root)
    for clause in root.iter("{*}clause", "{*}tskClause", "Clause"):  # One line each reads better.
        clause.text = clause[0].tail = clause[1].tail = None
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{etree.tostring(root, encoding="unicode")}\n'


def fml_tree(model: Model) -> Element:
    root = new_root()
    root.attrib.update({"name": model.name or "system", **model.labels})
    knowledge_base = add(root, "knowledgeBase", **model.knowledge_labels)
    for variable in model.variables:
        _add_variable(knowledge_base, variable)
    for count, base in enumerate(model.rule_bases, 1):
        _add_base(root, base, base.name or f"rules-{count}")
    return root


def _add_variable(parent: Element, variable: Variable) -> None:
    element = add(parent, VARIABLE_TAGS[variable.kind], name=variable.name)
    if variable.kind == m.CLOUD:
        for datum in variable.terms[0].parameters:
            add(element, "datum", number(datum))
    else:
        element.set("type", "output" if variable.is_output else "input")
        for term in variable.terms:
            _add_term(element, variable.kind, term)
    if math.isfinite(variable.low):
        element.attrib.update(
            {"domainleft": number(variable.low), "domainright": number(variable.high)}
        )
    if variable.is_output and variable.kind == m.FUZZY:
        element.attrib.update(
            {"accumulation": variable.accumulation, "defuzzifier": variable.defuzzifier}
        )
    elif variable.is_output:
        element.set("combination", variable.defuzzifier)
    if variable.is_output:
        element.set("defaultValue", number(variable.default))
    element.attrib.update(dict(variable.labels))


def add_shape(
    term: Element, shape: str, parameters: Sequence[float], monotonic: bool = False
) -> Element:
    if shape != m.POINT_SET:
        return add(
            term, f"{shape}Shape", **{f"param{i}": number(p) for i, p in enumerate(parameters, 1)}
        )
    element = add(term, f"pointSet{'Monotonic' * monotonic}Shape")
    for x, y in zip(parameters[::2], parameters[1::2], strict=True):
        add(element, "point", x=number(x), y=number(y))
    return element


def _add_term(parent: Element, kind: str, term: Term) -> None:
    element = add(
        parent, "aggregatedFuzzyTerm" if kind == m.AGGREGATED else f"{kind}Term", name=term.name
    )
    if term.complement:
        element.set("complement", "true")
    if term.junction:
        is_circular = kind != m.AGGREGATED
        _add_junction(
            add(element, "circularDefinition") if is_circular else element,
            term.junction,
            is_circular,
        )
    elif term.shape == m.TSK:
        element.set("order", str(int(len(term.parameters) > 1)))
        for value in term.parameters:
            add(element, "tskValue", number(value))
    elif term.shape.startswith(CUSTOM):
        shape = add(element, f"custom{'Monotonic' * (kind == m.TSUKAMOTO)}Shape", name=term.shape)
        for text in term.texts:
            add(shape, "parameter", value=text)
    else:
        shape = add_shape(element, term.shape, term.parameters, kind == m.TSUKAMOTO)
        if term.interpolation != "linear":
            shape.set("interpolationMethod", term.interpolation)
        if term.interpolation == "spline":
            shape.set("degree", str(term.spline_degree))


def _add_junction(parent: Element, junction: Junction, is_circular: bool) -> None:
    element = add(parent, "and" if junction.is_and else "or")
    element.set("t-norm" if junction.is_and else "t-conorm", junction.norm)
    for side in (junction.left, junction.right):
        if isinstance(side, Junction):
            _add_junction(element, side, is_circular)
        elif is_circular:
            add(
                element,
                "termName",
                side.term.name,
                **({"complement": "true"} if side.hedge else {}),
            )
        else:
            _add_clause(element, side)


def add_clause(
    parent: Element, variable: str, term: str, hedge: str = "", is_tsk: bool = False
) -> None:
    element = add(
        parent, "tskClause" if is_tsk else "clause", **({"modifier": hedge} if hedge else {})
    )
    add(element, "variable", variable)
    add(element, "term", term)


def _add_clause(parent: Element, clause: Clause, is_tsk: bool = False) -> None:
    add_clause(parent, clause.variable.name, clause.term.name, clause.hedge, is_tsk)


def _add_base(root: Element, base: RuleBase, name: str) -> None:
    element = add(
        root, f"{base.kind}RuleBase", name=name, activationMethod=base.activation, **base.labels
    )
    for rule in base.rules:
        kind = f"{base.kind}Rule" if base.kind in (m.TSK, m.ANYA) else "rule"
        written = add(element, kind, name=rule.name, weight=number(rule.weight), **rule.labels)
        if base.kind == m.ANYA:
            add(add(written, "anYaAntecedent"), "dataCloudName", rule.conditions[0].variable.name)
        else:
            connector = "and" if rule.is_and else "or"
            written.attrib.update({"connector": connector, f"{connector}Method": rule.norm})
            antecedent = add(written, "antecedent")
            for clause in rule.conditions:
                _add_clause(antecedent, clause)
        is_tsk = all(clause.variable.kind == m.TSK for clause in rule.then + rule.otherwise)
        consequent = add(written, "tskConsequent" if is_tsk else "consequent")
        for branch, clauses in (("then", rule.then), ("else", rule.otherwise)):
            holder = (
                add(consequent, f"tsk{branch.title()}" if is_tsk else branch) if clauses else None
            )
            for clause in clauses:
                _add_clause(holder, clause, is_tsk)
