"""A program with only some of its rules, such as those that some conclusions rest on."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from kosumi.kernel import Program
from kosumi.kernel.inspect.programs import file_of
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.rules import Relation, Rule, atoms, joined
from kosumi.kernel.logic.check.strata import Stratum
from kosumi.kernel.logic.syntax.tree import Constant, Term, Variable

# A relation's name, and the symbols that its first columns must have.
Wanted = tuple[str, ...]
_Symbols = frozenset[tuple[int, str]]


def narrowed(program: Program, keep: Callable[[Rule], bool]) -> Program:
    """The program with only some of its rules."""
    checked = program._checked
    strata = [_narrowed(stratum, keep) for stratum in checked.strata]
    rules = [*filter(keep, checked.rules)]
    smaller = replace(checked, rules=rules, strata=[s for s in strata if s.rules])
    return Program(file_of(program), smaller, program._limits)


def _narrowed(stratum: Stratum, keep: Callable[[Rule], bool]) -> Stratum:
    rules = tuple(filter(keep, stratum.rules))
    read = {atom.relation for rule in rules for atom in atoms(rule.body)}
    admissions = tuple(
        one._replace(subsumptions=tuple(filter(keep, one.subsumptions)))
        for one in stratum.admissions
    )
    reads = tuple(relation for relation in stratum.reads if relation in read)
    return replace(stratum, rules=rules, reads=reads, admissions=admissions)


@lru_cache(8)
def narrowed_to(
    whole: Program, wanted: tuple[Wanted, ...], given: frozenset[str] | None = None
) -> tuple[Program, frozenset[str]]:
    """A program that concludes the same wanted rows, and the relations that it uses.

    Other rows of its results mean nothing. If only the relations in `given` will have facts, the
    rules that could never fire go too.
    """
    checked = whole._checked
    rules = checked.rules if given is None else _able_to_fire(checked, given)
    pending = [(checked.relations[name], frozenset(enumerate(rest))) for name, *rest in wanted]
    asked: set[tuple[Relation, _Symbols]] = set()
    needed: set[Rule] = set()
    while pending:
        if (demand := pending.pop()) in asked:
            continue
        asked.add(demand)
        relation, symbols = demand
        if relation in checked.links:
            pending.append((checked.links[relation], frozenset()))
        # Rules that are tried in order, or whose rows compete, all stay.
        if relation.qualifiers or relation in checked.links or relation.size_limit is not None:
            symbols = frozenset()
        for rule in (rule for rule in rules if rule.relation is relation):
            head = [(rule.head[column], symbol) for column, symbol in symbols]
            if all(term.value == symbol for term, symbol in head if isinstance(term, Constant)):
                needed.add(rule)
                bound = {term.name: symbol for term, symbol in head if isinstance(term, Variable)}
                pending += [(a.relation, _symbols(a.arguments, bound)) for a in atoms(rule.body)]
    used = {relation for relation, _ in asked}
    names = frozenset(name for name, relation in checked.relations.items() if relation in used)
    return narrowed(whole, needed.__contains__), names


def _symbols(arguments: tuple[Term, ...], bound: dict[str, str]) -> _Symbols:
    def value(term: Term) -> object:
        return bound.get(term.name) if isinstance(term, Variable) else getattr(term, "value", None)

    return frozenset((i, v) for i, v in enumerate(map(value, arguments)) if isinstance(v, str))


def _able_to_fire(checked: Checked, given: frozenset[str]) -> list[Rule]:
    filled = {r for name, r in checked.relations.items() if name in given or checked.facts.get(r)}
    filled |= {*checked.links.values()}
    while True:
        able = [r for r in checked.rules if all(a.relation in filled for a in joined(r.body))]
        if filled >= (concluded := {rule.relation for rule in able}):
            return able
        filled |= concluded
