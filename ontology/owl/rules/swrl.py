"""SWRL rules as rules over the relations of `rulesets/owl/`."""

from collections.abc import Iterator

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic
from kosumi.ontology.owl.axioms import Axioms, swrl_arguments
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.names import short_name
from kosumi.ontology.owl.rules.builtins import BUILTINS
from kosumi.ontology.owl.rules.horn import Computed, Goal, Horn, in_order, is_variable
from kosumi.ontology.owl.terms import TYPE, is_literal
from kosumi.ontology.owl.values import Value, text_of
from kosumi.ontology.owl.xpath import matcher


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
    heads = [h._replace(relation="equated") if h.relation == "same" else h for h in heads]
    if any(head.is_computed or head.relation == "fits" for head in heads):
        raise _UnusableError("its head is a built-in or a data range")
    given = {v for a in body if not a.is_computed and a.relation != "fits" for v in a.variables}
    if not heads and given:
        heads = [Goal("contradiction", (next(v for a in body for v in a.variables if v in given),))]
    known = set(given)
    for _ in body:
        known.update(*(a.variables for a in body if a.is_computed and a.needs() <= known))
    if free := [v for atom in (*body, *heads) for v in atom.variables if v not in known]:
        raise _UnusableError(f"{short_name(free[0][1:])} never gets a value")
    values = {atom.arguments[2] for atom in body if atom.relation == "triple"}
    values |= {atom.arguments[-1] for atom in body if atom.is_computed and atom.relation.gives}
    if any(not atom.needs() <= values for atom in body) or any(map(_on_individuals, body)):
        raise _UnusableError("it gives an individual to a built-in")
    name = Goal("stated", (node, "swrl:body", cell))
    return [Horn(head, (name, *_comparing_results(body, given))) for head in heads]


def _comparing_results(body: list[Goal], given: set[str]) -> Iterator[Goal]:
    """A result that has a value already need only be equal to it, as the double 3e0 is to 3."""
    known = set(given)
    for i, atom in enumerate(in_order(body)):
        *inputs, result = atom.arguments
        if atom.is_computed and atom.relation.gives and (result in known or is_literal(result)):
            yield Goal(atom.relation, (*inputs, f"?result{i}"))
            yield _builtin("swrlb:equal", (f"?result{i}", result))
        else:
            yield atom
        known.update(atom.variables if atom.is_computed else ())


def _on_individuals(atom: Goal) -> bool:
    return atom.is_computed and not all(is_variable(a) or is_literal(a) for a in atom.arguments)


def _argument(graph: Graph, term: str) -> str:
    if "swrl:Variable" in graph.objects(term, TYPE):
        return f"?{term}"
    return graph.respelt.get(term, term)


def _atom(graph: Graph, node: str) -> Goal:
    arguments = tuple(_argument(graph, term) for term in swrl_arguments(graph, node))
    kinds = graph.objects(node, TYPE)
    if builtin := graph.one(node, "swrl:builtin"):
        pattern = graph.values.get(arguments[-1]) if arguments else None
        if builtin == "swrlb:matches" and pattern and not matcher(text_of(pattern), is_facet=False):
            raise _UnusableError("its pattern is malformed, or cannot be run in linear time")
        return _builtin(builtin, arguments)
    if len(arguments) == 1 and (name := graph.one(node, "swrl:classPredicate", "swrl:dataRange")):
        return Goal("fits" if graph.one(node, "swrl:dataRange") else "type", (*arguments, name))
    if len(arguments) == 2 and "swrl:SameIndividualAtom" in kinds:
        return Goal("same", arguments)
    name = "owl:differentFrom" * ("swrl:DifferentIndividualsAtom" in kinds)
    if len(arguments) == 2 and (name := name or graph.one(node, "swrl:propertyPredicate")):
        return Goal("triple", (arguments[0], name, arguments[1]))
    raise _UnusableError("one of its atoms is not well formed")


def _builtin(term: str, arguments: tuple[str, ...]) -> Goal:
    name = term.removeprefix("swrlb:")
    if name not in BUILTINS:
        raise _UnusableError(f"{short_name(term)} is not a built-in that we have")
    count, function, gives = BUILTINS[name]
    inputs = arguments[1:] if gives else arguments
    if not inputs or count not in (0, len(inputs)):
        raise _UnusableError(f"{term} has the wrong number of arguments")
    return Goal(Computed(term, function, gives), (*inputs, *arguments[: bool(gives)]))
