"""SWRL rules as rules over the relations of `rulesets/owl/`."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic
from kosumi.ontology.owl.axioms import Axioms, short_name, swrl_arguments
from kosumi.ontology.owl.data_ranges import compared, xsd_pattern
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.rules.horn import Atom, Computed, Horn, is_variable
from kosumi.ontology.owl.terms import TYPE, is_blank, is_literal
from kosumi.ontology.owl.values import NUMBER, NUMERIC, STRING, Value, number, text_of

# What a built-in gives where that is the kind of number that it was given.
LIKE_ITS_INPUTS = "like its inputs"
_ORDERS = {
    "equal": operator.eq,
    "lessThan": operator.lt,
    "lessThanOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterThanOrEqual": operator.ge,
}
_ON_TEXTS: dict[str, Callable[[str, str], Any]] = {
    "contains": operator.contains,
    "containsIgnoreCase": lambda text, part: part.casefold() in text.casefold(),
    "startsWith": str.startswith,
    "endsWith": str.endswith,
    "stringEqualIgnoreCase": lambda a, b: a.casefold() == b.casefold(),
    "matches": lambda text, pattern: (found := xsd_pattern(pattern)) and found.search(text),
}


def _arithmetic(function: Callable[..., Any], *values: Value) -> Value | None:
    if not all(value.family in NUMERIC for value in values):
        return None
    try:
        if all(value.family == NUMBER for value in values):
            return number(function(*(Decimal(value.value) for value in values)))
        return Value("xsd:double", float(function(*(float(value.value) for value in values))))
    except (ArithmeticError, ValueError):
        return None


def _on_texts(function: Callable[..., Any], *values: Value) -> Any:
    return function(*map(text_of, values))


# Name: the number of inputs (0 for any), the function, and the datatype of what it gives.
_BUILTINS: dict[str, tuple[int, Callable[..., Any], str]] = {
    **{name: (2, partial(compared, order), "") for name, order in _ORDERS.items()},
    **{name: (2, partial(_on_texts, test), "") for name, test in _ON_TEXTS.items()},
    "notEqual": (2, lambda a, b: not compared(operator.eq, a, b), ""),
    "add": (0, partial(_arithmetic, lambda *terms: sum(terms)), LIKE_ITS_INPUTS),
    "multiply": (0, partial(_arithmetic, lambda *terms: math.prod(terms)), LIKE_ITS_INPUTS),
    "subtract": (2, partial(_arithmetic, operator.sub), LIKE_ITS_INPUTS),
    "mod": (2, partial(_arithmetic, operator.mod), LIKE_ITS_INPUTS),
    "abs": (1, partial(_arithmetic, abs), LIKE_ITS_INPUTS),
    "divide": (2, partial(_arithmetic, operator.truediv), NUMBER),
    "stringLength": (1, lambda text: number(len(text_of(text))), "xsd:integer"),
    "stringConcat": (0, lambda *parts: Value(STRING, "".join(map(text_of, parts))), STRING),
}


class _UnusableError(Exception):
    pass


def swrl_rules(graph: Graph, axioms: Axioms) -> tuple[list[Horn], list[Diagnostic]]:
    """Each rule's body starts with a `stated` atom that names it. The rest are warned of."""
    rules, warnings = [], []
    for node, cell in graph.pairs("swrl:body"):
        axiom = axioms.of((node, "swrl:body", cell))
        try:
            rules += _rules(graph, node, cell)
        except _UnusableError as problem:
            cause = f"this SWRL rule is not used, since {problem}: {axiom.text}"
            warnings.append(Diagnostic(Code.AXIOM_LEFT_OUT, axiom.place, cause, "", "warning"))
    return rules, warnings


def _rules(graph: Graph, node: str, cell: str) -> list[Horn]:
    flags = [o for p, objects in graph.about(node).items() if "isRuleEnabled" in p for o in objects]
    if Value("xsd:boolean", False) in map(graph.values.get, flags):
        raise _UnusableError("it is switched off")
    body = [_atom(graph, item) for item in graph.items(cell)]
    heads = [_atom(graph, item) for item in graph.items(graph.one(node, "swrl:head"))]
    if any(head.is_computed or head.relation == "fits" for head in heads):
        raise _UnusableError("its head is a built-in or a data range")
    known = {v for a in body if not a.is_computed and a.relation != "fits" for v in a.variables}
    if not heads and known:
        heads = [Atom("contradiction", (next(v for a in body for v in a.variables if v in known),))]
    for _ in body:
        known.update(*(a.variables for a in body if a.is_computed and a.needs() <= known))
    if free := [v for atom in (*body, *heads) for v in atom.variables if v not in known]:
        raise _UnusableError(f"{short_name(free[0][1:])} never gets a value")
    values = {atom.arguments[2] for atom in body if atom.relation == "triple"}
    values |= {atom.arguments[-1] for atom in body if atom.is_computed and atom.relation.gives}
    if any(not atom.needs() <= values for atom in body) or any(map(_on_individuals, body)):
        raise _UnusableError("it gives an individual to a built-in")
    name = Atom("stated", (node, "swrl:body", cell))
    return [Horn(head, (name, *body), "") for head in heads]


def _on_individuals(atom: Atom) -> bool:
    return atom.is_computed and not all(is_variable(a) or is_literal(a) for a in atom.arguments)


def _atom(graph: Graph, node: str) -> Atom:
    arguments = tuple(
        f"?{term}"
        if "swrl:Variable" in graph.objects(term, TYPE)
        else graph.spellings[graph.values[term]]
        if is_literal(term)
        else term
        for term in swrl_arguments(graph, node)
    )
    kinds = graph.objects(node, TYPE)
    if builtin := graph.one(node, "swrl:builtin"):
        return _builtin(builtin, arguments)
    if len(arguments) == 1 and (name := graph.one(node, "swrl:classPredicate", "swrl:dataRange")):
        return Atom("fits" if graph.one(node, "swrl:dataRange") else "type", (*arguments, name))
    if len(arguments) == 2 and "swrl:SameIndividualAtom" in kinds:
        return Atom("same", arguments)
    name = "owl:differentFrom" * ("swrl:DifferentIndividualsAtom" in kinds)
    if len(arguments) == 2 and (name := name or graph.one(node, "swrl:propertyPredicate")):
        return Atom("triple", (arguments[0], name, arguments[1]))
    raise _UnusableError("one of its atoms is not well formed")


def _builtin(term: str, arguments: tuple[str, ...]) -> Atom:
    name = term.removeprefix("swrlb:")
    if name not in _BUILTINS or is_blank(term):
        raise _UnusableError(f"{short_name(term)} is not a built-in that we have")
    count, function, gives = _BUILTINS[name]
    inputs = arguments[1:] if gives else arguments
    if not inputs or count not in (0, len(inputs)):
        raise _UnusableError(f"{term} has the wrong number of arguments")
    return Atom(Computed(term, function, gives), (*inputs, *arguments[: bool(gives)]))
