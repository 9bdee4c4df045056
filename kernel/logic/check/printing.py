"""Values, terms and conditions as the rule language writes them."""

from collections.abc import Mapping, Sequence

from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.column_types import MISSING
from kosumi.kernel.logic.check.functors import AS_DEGREE, AUTOINC, PROMOTE
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Range, Rule, Test
from kosumi.kernel.logic.check.spelling import spelled
from kosumi.kernel.logic.syntax.lexer import ESCAPES
from kosumi.kernel.logic.syntax.tree import OPERATORS, RECORD, Call, Constant, Term, Value, Variable

_QUOTED = {ord(char): f"\\{letter}" for letter, char in ESCAPES.items() if letter != "'"}
_PRECEDENCE = {name: level for level, names in enumerate(OPERATORS) for name in names.split()}
_PRECEDENCE["^"] = _PREFIX = len(OPERATORS)
_MOST_PARTS_SHOWN = 2000

# A variable's value, or the term that it stands for.
Known = Mapping[str, Value | Term]


def show_value(value: Value) -> str:
    return spelled(value, lambda text: f'"{text.translate(_QUOTED)}"', _MOST_PARTS_SHOWN)


def show_fact(relation: str, row: Sequence[Value | None]) -> str:
    return f"{relation}({', '.join('_' if v is None else show_value(v) for v in row)})"


def show(term: Term, known: Known | None = None, around: int = 0) -> str:
    """The term, with what is `known` put in for its variables."""
    if isinstance(term, Constant):
        return _operand(show_value(term.value), around)
    if isinstance(term, Variable):
        value = (known or {}).get(term.name)
        if isinstance(value, Term):
            return show(value, known, around)
        text = rules.written_name(term.name) if value is None else show_value(value)
        return _operand(text, around)
    assert isinstance(term, Call)
    if term.name in (PROMOTE, AS_DEGREE, rules.SOME):
        return show(term.arguments[0], known, around)
    if term.name == rules.CAST:
        return f"as({show(term.arguments[0], known)}, {term.type or term.functor.name})"
    if term.name == AUTOINC:
        return f"{AUTOINC}()"
    if term.name == RECORD:
        return f"[{_listed(term.arguments, known)}]"
    if sign := {"neg": "-", "bnot": "bnot ", "lnot": "lnot "}.get(term.name):
        text = sign + show(term.arguments[0], known, _PREFIX + 1)
        return f"({text})" if around > _PREFIX else text
    if term.name not in _PRECEDENCE or len(term.arguments) != 2:
        return f"{term.name}({_listed(term.arguments, known)})"
    level = _PRECEDENCE[term.name]
    left = show(term.arguments[0], known, level + (term.name == "^"))
    text = f"{left} {term.name} {show(term.arguments[1], known, level + 1)}"
    return f"({text})" if level < around else text


def _operand(text: str, around: int) -> str:
    """`-1 ^ 2` would be read as `-(1 ^ 2)`."""
    return f"({text})" if text[0] == "-" and around > _PREFIX else text


def show_condition(condition: Condition, known: Known) -> str:
    match condition:
        case Atom():
            arguments = _listed(condition.arguments, known)
            return "!" * condition.negated + f"{condition.relation.name}({arguments})"
        case Test() if condition.operator == rules.HOLDS:
            return "!" * (show(condition.right) == "0") + show(condition.left, known)
        case Test():
            operator = "=" if condition.operator == rules.SAME else condition.operator
            return f"{show(condition.left, known)} {operator} {show(condition.right, known)}"
        case Range():
            return f"range({_listed(condition.arguments, known)})"
        case Aggregate():
            inside = {**spelled_out(condition.body), **known}
            shown = [c for c in condition.body if not is_plumbing(c)]
            target = f" {show(condition.target, inside)}" if condition.target else ""
            body = ", ".join(show_condition(c, inside) for c in shown)
            given = _listed(condition.parameters, known)
            if condition.name[0] == "@":
                return f"@{condition.name}{target} : {given}, {{ {body} }}"
            return f"{condition.name}{given and f'({given})'}{target} : {{ {body} }}"


def spelled_out(body: Sequence[Condition]) -> dict[str, Term]:
    """What the variables that normal form introduced stand for."""
    terms: dict[str, Term] = {}
    for c in body:
        if isinstance(c, Aggregate | Range):
            name = c.name if isinstance(c, Aggregate) else "range"
            terms[c.result.name] = Variable(f"{name}(…)", c.place)
        elif isinstance(c, Test) and c.operator == rules.SAME and isinstance(c.left, Variable):
            terms.setdefault(c.left.name, c.right)
    return terms


def is_plumbing(condition: Condition) -> bool:
    """Whether normal form introduced the condition, so that the author never wrote it."""
    return isinstance(condition, Test) and condition.operator == rules.SAME


def missing_in(condition: Condition, values: Known) -> list[str]:
    """The written names of the variables for which the condition fails, since they are missing."""
    if not (isinstance(condition, Test) and isinstance(condition.left, Variable)):
        return []
    wanted = condition.right
    if not (isinstance(wanted, Call) and wanted.name == rules.SOME):
        return []
    is_missing = values.get(condition.left.name) is MISSING
    return [show(wanted.arguments[0])] if is_missing else []


def names_a_result(c: Condition, rule: Rule) -> bool:
    """`n = count : …` is one condition as written, and in normal form this equality too."""
    if not (isinstance(c, Test) and c.operator == "="):
        return False
    sides = [side.name for side in (c.left, c.right) if isinstance(side, Variable)]
    return len(sides) == 2 and not rules.results(rule.body).isdisjoint(sides)


def _listed(terms: Sequence[Term], known: Known | None) -> str:
    return ", ".join(show(term, known) for term in terms)
