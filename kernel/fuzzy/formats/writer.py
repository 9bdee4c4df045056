"""A model as IEEE 1855 FML."""

import math

from lxml import etree

from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats.document import (
    OUR_NAMESPACE,
    SETTINGS,
    Element,
    add,
    new_root,
    tag,
)
from kosumi.kernel.fuzzy.formats.reader import VARIABLE_TAGS
from kosumi.kernel.fuzzy.formats.shapes import Shape
from kosumi.kernel.fuzzy.model import Clause, Junction, Model, RuleBase, Term, Variable
from kosumi.kernel.fuzzy.names import CUSTOM, EXTRA_SHAPES, OURS


def number(value: float) -> str:
    """The shortest form that reads back exactly."""
    return repr(float(value)).removesuffix(".0").replace("nan", "NaN").replace("inf", "INF")


def in_fml(name: str) -> str:
    """An operator's name, or a custom one if the standard lacks it."""
    return OURS + name.replace(" ", "+") if name in ("SUM", "WS") or " " in name else name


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


def _stored_kind(variable: Variable) -> str:
    """A TSK variable holds only linear terms, so one with others is held as a Tsukamoto one."""
    has_others = variable.kind == m.TSK and any(term.shape != m.TSK for term in variable.terms)
    return m.TSUKAMOTO if has_others else variable.kind


def _add_settings(element: Element, settings: dict[str, str]) -> None:
    """What the standard has no attribute for goes in an element that other tools may skip."""
    if settings:
        attributes = {"of": element.get("name"), **settings}
        etree.SubElement(element.getparent(), SETTINGS, attributes, {"kosumi": OUR_NAMESPACE})


def _add_variable(parent: Element, variable: Variable) -> None:
    kind = _stored_kind(variable)
    element = add(parent, VARIABLE_TAGS[kind], name=variable.name)
    if kind == m.CLOUD:
        for datum in variable.terms[0].parameters:
            add(element, "datum", number(datum))
    else:
        element.set("type", "output" if variable.is_output else "input")
        for term in variable.terms:
            _add_term(element, term, kind != variable.kind)
    flags = {
        "lockRange": (variable.is_locked, kind == m.FUZZY and not variable.is_output),
        "lockPrevious": (variable.keeps_previous, False),
        "mergesRules": (variable.merges_rules, False),
        "enabled": (variable.is_enabled, True),
        "takagiSugeno": (kind != variable.kind, False),
    }
    domain = {"domainleft": number(variable.low), "domainright": number(variable.high)}
    if kind in (m.FUZZY, m.TSUKAMOTO):
        element.attrib.update(domain)
    if variable.is_output:
        if kind == m.FUZZY:
            element.set("accumulation", in_fml(variable.accumulation))
        element.set(
            "defuzzifier" if kind == m.FUZZY else "combination", in_fml(variable.defuzzifier)
        )
        if variable.declares_default or variable.default != 0:
            element.set("defaultValue", number(variable.default))
            flags["declaresDefault"] = variable.declares_default, True
    element.attrib.update(dict(variable.labels))
    settings = {key: str(flag).lower() for key, (flag, usual) in flags.items() if flag != usual}
    is_bounded = math.isfinite(variable.low) or math.isfinite(variable.high)
    _add_settings(element, settings | domain if kind == m.TSK and is_bounded else settings)


def add_shape(term: Element, one: Shape | Term, is_custom: bool) -> Element:
    """A shape that the standard lacks is a custom one, with its height last if it has one."""
    shape, p, monotonic = one.shape, one.parameters, "Monotonic" * (tag(term) == "tsukamotoTerm")
    if tag(term) == "tskTerm":
        term.set("order", str(int(len(p) > 1)))
        for value in p:
            add(term, "tskValue", number(value))
        return term
    if (
        is_custom
        or shape.startswith(CUSTOM)
        or shape in (*EXTRA_SHAPES, m.FORMULA)
        or one.height != 1
    ):
        name = shape if shape.startswith(CUSTOM) else OURS + shape
        element = add(term, f"custom{monotonic}Shape", name=name)
        for text in one.texts or map(number, [*p, *[one.height] * (one.height != 1)]):
            add(element, "parameter", value=text)
        return element
    if shape != m.POINT_SET:
        return add(term, f"{shape}Shape", **{f"param{i}": number(x) for i, x in enumerate(p, 1)})
    element = add(term, f"pointSet{monotonic}Shape")
    for x, y in zip(p[::2], p[1::2], strict=True):
        add(element, "point", x=number(x), y=number(y))
    return element


def _add_term(parent: Element, term: Term, is_custom: bool) -> None:
    element = add(parent, tag(parent).replace("Variable", "Term"), name=term.name)
    if term.complement:
        element.set("complement", "true")
    if term.junction:
        is_circular = tag(element) == "fuzzyTerm"
        holder = add(element, "circularDefinition") if is_circular else element
        _add_junction(holder, term.junction, is_circular)
        return
    shape = add_shape(element, term, is_custom)
    if term.interpolation != "linear":
        shape.set("interpolationMethod", term.interpolation)
    if term.interpolation == "spline":
        shape.set("degree", str(term.spline_degree))


def _add_junction(parent: Element, junction: Junction, is_circular: bool) -> None:
    element = add(parent, "and" if junction.is_and else "or")
    element.set("t-norm" if junction.is_and else "t-conorm", in_fml(junction.norm))
    for side in (junction.left, junction.right):
        if isinstance(side, Junction):
            _add_junction(element, side, is_circular)
        elif is_circular:
            complement = {"complement": "true"} if side.hedge else {}
            add(element, "termName", side.term.name, **complement)
        else:
            _add_clause(element, side)


def add_clause(
    parent: Element, variable: str, term: str, hedge: str = "", is_tsk: bool = False
) -> None:
    element = add(
        parent,
        "tskClause" if is_tsk else "clause",
        **({"modifier": in_fml(hedge)} if hedge else {}),
    )
    add(element, "variable", variable)
    add(element, "term", term)


def _add_clause(parent: Element, clause: Clause, is_tsk: bool = False) -> None:
    add_clause(parent, clause.variable.name, clause.term.name, clause.hedge, is_tsk)


def _add_base(root: Element, base: RuleBase, name: str) -> None:
    element = add(
        root, f"{base.kind}RuleBase", name=name, activationMethod=base.activation, **base.labels
    )
    _add_settings(element, {} if base.is_enabled else {"enabled": "false"})
    for rule in base.rules:
        kind = f"{base.kind}Rule" if base.kind in (m.TSK, m.ANYA) else "rule"
        written = add(element, kind, name=rule.name, weight=number(rule.weight), **rule.labels)
        if base.kind == m.ANYA:
            add(add(written, "anYaAntecedent"), "dataCloudName", rule.conditions[0].variable.name)
        else:
            connector = "and" if rule.is_and else "or"
            written.attrib.update({"connector": connector, f"{connector}Method": in_fml(rule.norm)})
            antecedent = add(written, "antecedent")
            for clause in rule.conditions:
                _add_clause(antecedent, clause)
        is_tsk = all(_stored_kind(c.variable) == m.TSK for c in rule.then + rule.otherwise)
        consequent = add(written, "tskConsequent" if is_tsk else "consequent")
        for branch, clauses in (("then", rule.then), ("else", rule.otherwise)):
            holder = (
                add(consequent, f"tsk{branch.title()}" if is_tsk else branch) if clauses else None
            )
            for clause in clauses:
                _add_clause(holder, clause, is_tsk)
