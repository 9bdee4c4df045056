"""The proof that rules keep cases apart, so that any set of cases can be run by itself.

A relation is *split* if it is given and has the column that names the cases, or if a rule derives
it from a split one. Every rule for it must read the rows of one case only, and give a row of that
same case. By induction, a case's rows then follow from its own facts and the relations not split.
"""

from collections.abc import Iterator, Sequence

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place, did_you_mean, error
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.rules import (
    Aggregate,
    Atom,
    Condition,
    Relation,
    Rule,
    atoms,
    joined,
    terms_in,
    with_aliases,
)
from kosumi.kernel.logic.check.strata import is_eqrel
from kosumi.kernel.logic.syntax.tree import Call, Constant, Term, is_wildcard, names, parts

_OF_THE_WHOLE_RUN = ("ord", "autoinc")


def case_columns(program: Checked, column: str, file: str) -> dict[Relation, int]:
    """Where each split relation has its case. Raises KosumiError at each rule that mixes cases."""
    inputs = [program.relations[one.relation] for one in program.directives if one.kind == "input"]
    read = [program.links.get(relation, relation) for relation in inputs]
    split = {r: r.columns.index(column) for r in (*read, *program.facts) if column in r.columns}
    if split.keys().isdisjoint(read):
        hint = did_you_mean(column, (name for relation in read for name in relation.columns))
        raise error(Code.UNKNOWN_NAME, file, f"no .input has a column '{column}'", hint)
    problems: list[Diagnostic] = []
    while True:
        reached = [r for r in program.rules if r.relation not in split and _anchors(r.body, split)]
        if not (found := _derived(reached, split, column)):
            break
        split |= found
    for rule in program.rules:
        for place, cause, hint in _faults(rule, split, column):
            problems.append(Diagnostic(Code.UNSUPPORTED, place, f"{_mixes(column)}: {cause}", hint))
    for relation, at in split.items():
        if cause := _unsplittable(relation, at, next(r.types[i] for r, i in split.items())):
            problems.append(
                Diagnostic(Code.UNSUPPORTED, relation.place, f"{_mixes(column)}: {cause}")
            )
    if problems:
        raise KosumiError(*problems)
    return split


def _mixes(column: str) -> str:
    return f"the run cannot be split by '{column}'"


def _anchors(body: Sequence[Condition], split: dict[Relation, int]) -> list[Atom]:
    """The atoms that only the cases at hand can satisfy."""
    return [atom for atom in joined(body) if atom.relation in split]


def _derived(reached: list[Rule], split: dict[Relation, int], column: str) -> dict[Relation, int]:
    """For each relation of these rules, the column that all of them put the case in."""
    fitting: dict[Relation, list[int]] = {}
    for rule in reached:
        [first, *_] = _anchors(rule.body, split)
        case = first.arguments[split[first.relation]]
        kept = [i for i, term in enumerate(rule.head) if _is_same(term, case, rule.body)]
        earlier = fitting.setdefault(rule.relation, kept)
        fitting[rule.relation] = [i for i in earlier if i in kept] or earlier or kept
    return {
        relation: min(places, key=lambda i: relation.columns[i] != column)
        for relation, places in fitting.items()
        if places
    }


def _is_same(term: Term, case: Term, body: Sequence[Condition]) -> bool:
    if isinstance(term, Constant) and isinstance(case, Constant):
        return bool(term.value == case.value)
    is_variable = not (parts(term) or is_wildcard(term) or isinstance(term, Constant))
    return is_variable and names(term) <= with_aliases(names(case), body) and bool(names(term))


def _faults(
    rule: Rule, split: dict[Relation, int], column: str
) -> Iterator[tuple[Place, str, str]]:
    name, anchors = rule.relation.name, _anchors(rule.body, split)
    for term in terms_in(rule):
        if isinstance(term, Call) and term.name in _OF_THE_WHOLE_RUN:
            yield term.place, f"{term.name} depends on the whole run", ""
    if not anchors:
        hint = f"take the case from an .input whose column is named '{column}'"
        if reads := [atom for atom in atoms(rule.body) if atom.relation in split]:
            cause = f"this rule for '{name}' looks at '{reads[0].relation.name}' across all cases"
            yield reads[0].place, cause, hint
        elif rule.relation in split:
            yield rule.place, f"this rule for '{name}' is not about one case", hint
        return
    case = anchors[0].arguments[split[anchors[0].relation]]
    strays = [atom for atom in _strays(rule.body, [], case, split) if atom is not anchors[0]]
    for atom in strays[:1]:
        cause = f"this rule for '{name}' reads '{atom.relation.name}' of another case"
        yield atom.place, cause, f"give it the same case as '{anchors[0].relation.name}' has"
    at = split.get(rule.relation)
    if not strays and (at is None or not _is_same(rule.head[at], case, rule.body)):
        place = f" in '{rule.relation.columns[at]}'" if at is not None else ""
        cause = f"this rule for '{name}' does not keep the case{place}"
        yield rule.place, cause, "keep the case in the head, and gather the cases in a later run"


def _strays(
    body: Sequence[Condition], around: list[Condition], case: Term, split: dict[Relation, int]
) -> Iterator[Atom]:
    scope = [*around, *body]
    for condition in body:
        if isinstance(condition, Aggregate):
            yield from _strays(condition.body, scope, case, split)
        elif (
            isinstance(condition, Atom)
            and condition.relation in split
            and not _is_same(condition.arguments[split[condition.relation]], case, scope)
        ):
            yield condition


def _unsplittable(relation: Relation, at: int, type_: str) -> str:
    name = relation.name
    if relation.types[at] != type_:
        return f"the case is a {relation.types[at]} in '{name}', and elsewhere a {type_}"
    if is_eqrel(relation) or relation.size_limit is not None:
        return (
            f"'{name}' {'is an eqrel' if is_eqrel(relation) else 'has a limit'}, across all cases"
        )
    if at >= relation.key_width or at in relation.lattice_columns:
        return f"'{name}' keeps only the best of its cases"
    if any(at not in domain for domain in relation.choice_domains):
        return f"'{name}' chooses among its cases"
    return ""
