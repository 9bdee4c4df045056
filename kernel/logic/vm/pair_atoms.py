"""An atom of an `eqrel` as code: a member, and then the members with the same representative."""

from kosumi.kernel.logic.check.rules import Atom
from kosumi.kernel.logic.check.strata import is_eqrel
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.assembler import Label, TableSpec
from kosumi.kernel.logic.vm.expressions import RuleScope
from kosumi.kernel.logic.vm.sorting import Sorting

# A pair of an `eqrel` is two rows of its table. Its number has theirs as digits in this base.
PAIR_BASE = 2**31
_SECOND_IS_NEW = -1  # A span of such pairs. In `NEW_ROWS`, the first member's row is new.


def new_spans(atom: Atom) -> list[int]:
    """The spans that together have the atom's new rows."""
    return [x.NEW_ROWS, _SECOND_IS_NEW] if is_eqrel(atom.relation) else [x.NEW_ROWS]


def add_pair(
    scope: RuleScope,
    atom: Atom,
    span: int,
    scans: bool,
    sorts: bool,
    beaten_too: bool,
    once: bool,
    each_row: bool,
    by_assignment: bool,
) -> int | None:
    """For `each_row`, returns the register of the pair's number, unless it `sorts` the members."""
    code, bound, table = scope.code, scope.bound, TableSpec.of(atom.relation)
    outer = code.fail
    terms = [*atom.arguments]
    if span not in (x.NEW_ROWS, _SECOND_IS_NEW):
        terms.sort(key=lambda term: (not tree.is_known(term, bound), tree.is_wildcard(term)))
    if span == _SECOND_IS_NEW:
        terms.reverse()
    spans = {x.NEW_ROWS: (span, x.ALL_ROWS), _SECOND_IS_NEW: (x.NEW_ROWS, x.OLD_ROWS)}
    representative, number = code.registers(), None
    if atom.negated:
        code.fail = Label()
    absent, rows = code.fail, list[int]()
    for term, own_span in zip(terms, spans.get(span, (span, span)), strict=True):
        if rows and tree.is_wildcard(term) and (by_assignment or not each_row):
            break
        key, loads = ({1: representative}, {}) if rows else ({}, {1: representative})
        if tree.is_known(term, bound):
            key[0] = scope.value(term)
        elif isinstance(term, tree.Variable) and not tree.is_wildcard(term):
            bound[term.name] = loads[0] = code.registers()
        if sorts and rows and 0 not in key:
            by_class = Sorting(atom.relation, (1,))
            code.loop_sorted(code.open_sorted(by_class, [representative], 0), by_class, loads, {})
        else:
            rows.append(code.loop(table, key, loads, own_span, scans and not rows, beaten_too))
    if atom.negated:
        code.jump(outer)
        code.place(absent)
    elif each_row and not sorts:
        first, second = (rows * 2)[:2] if terms[0] is atom.arguments[0] else (rows * 2)[1:3]
        high = code.apply("*", tree.NUMBER, first, code.integer(PAIR_BASE))
        number = code.apply("+", tree.NUMBER, high, second)
    if once or atom.negated:
        code.fail = outer
    return number
