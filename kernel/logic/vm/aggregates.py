"""An aggregate as code: a loop over the matches of its body, with a running total and count."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from kosumi.kernel.logic.check.column_types import DURATION
from kosumi.kernel.logic.check.rules import Aggregate, Atom, column_of
from kosumi.kernel.logic.plan.access import Access, Gathering
from kosumi.kernel.logic.syntax.tree import FLOAT, Variable, names
from kosumi.kernel.logic.vm import arithmetic, conversions, exact_sum
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.assembler import TableSpec
from kosumi.kernel.logic.vm.cursors import END, NEXT
from kosumi.kernel.logic.vm.expressions import RuleScope
from kosumi.kernel.logic.vm.sorting import Sorting
from kosumi.kernel.logic.vm.stretches import ColumnSummary
from kosumi.kernel.logic.vm.summaries import summary

if TYPE_CHECKING:
    from kosumi.kernel.logic.vm.database import Database

_AddBody = Callable[..., object]  # `Join.add`


class RunningState(NamedTuple):
    """The registers of an aggregate's running state, and of its number of matches."""

    gathering: Gathering
    state: int
    matches: int
    enough: int | None


def gathering_of(scope: RuleScope, aggregate: Aggregate) -> Gathering | None:
    """None if it needs all of its values at once."""
    name, is_float = aggregate.name, scope.type_of(aggregate.result) == FLOAT
    if name in ("count", "sum") or (name == "mean" and is_float):
        return Gathering("+", aggregate.target)
    return Gathering(name, aggregate.target) if name in ("min", "max") else None


def add_aggregate(
    scope: RuleScope, aggregate: Aggregate, remembers: bool, add: _AddBody, enough: int | None
) -> None:
    """`add` compiles its body. If it `remembers`, it is worked out once for each set of inputs.

    A count may stop at `enough` matches. It is then remembered apart, since a proof needs them all.
    """
    code = scope.code
    total, count = code.registers(), code.registers()
    inputs = [scope.bound[name] for name in sorted(aggregate.inputs)]
    key = dict(enumerate([*inputs, code.integer(enough)] if enough else inputs))
    memory = TableSpec(aggregate, len(key) + 2, len(key))
    with code.block():
        if remembers:
            with code.block() as computed:
                code.lookup(memory, key, {len(key): total, len(key) + 1: count})
                code.jump(computed)
        if gathering := gathering_of(scope, aggregate):
            _accumulate(scope, aggregate, RunningState(gathering, total, count, enough), add)
        else:
            _collect(scope, aggregate, total, count, add)
        if remembers:
            code.add(x.REMEMBER, code.link(memory), [*key.values(), total, count])
    is_float = scope.type_of(aggregate.result) == FLOAT
    if aggregate.name not in ("count", "sum"):
        code.require(count, ">", code.integer(0))
    result = total if aggregate.target else count
    if aggregate.name == "sum" and scope.type_of(aggregate.result) == DURATION:
        conversions.check_range(code, result, DURATION)
    scope.bind(aggregate.result, code.apply("as_key", FLOAT, result) if is_float else result)


def _collect(scope: RuleScope, aggregate: Aggregate, total: int, count: int, add: _AddBody) -> None:
    """The values go to a table, from which Python works out the result."""
    assert aggregate.target
    code, outside, kept = scope.code, dict(scope.bound), TableSpec((aggregate,), 2, 2)
    parameters = [(scope.type_of(term), scope.value(term)) for term in aggregate.parameters]
    types, seen = (
        (scope.type_of(aggregate.target), scope.type_of(aggregate.result)),
        code.registers(),
    )
    for register in (total, count, seen):
        code.add(x.MOVE, register, code.integer(0))
    scope.mark_site()
    code.clear(kept)
    with code.block():
        add(aggregate.body, None)
        code.add(x.REMEMBER, code.link(kept), [seen, scope.key(aggregate.target)])
        code.increment(seen)
        code.jump(code.fail)
    scope.bound = outside
    scope.mark_site()
    code.call(partial(_summarise, aggregate, kept, types, parameters, (total, count)))


def _summarise(
    aggregate: Aggregate,
    kept: TableSpec,
    types: tuple[str, str],
    parameters: list[tuple[str, int]],
    results: tuple[int, int],
    registers: Any,
    database: "Database",
) -> bool:
    given = [database.values.value(type_, registers[at]) for type_, at in parameters]
    words = database.stored(kept).rows[:, 1]
    value = summary(aggregate, types[0], words, database.values, *given)
    if value is not None:
        registers[results[0]], registers[results[1]] = database.values.word(types[1], value), 1
    return True


def _accumulate(scope: RuleScope, aggregate: Aggregate, into: RunningState, add: _AddBody) -> None:
    code, outside, ((function, target), total, count, enough) = scope.code, dict(scope.bound), into
    zero, one, type_ = code.integer(0), code.integer(1), scope.type_of(aggregate.result)
    is_extreme, kind = aggregate.name in ("min", "max"), arithmetic.KINDS[type_]
    exact = code.registers(exact_sum.FIELDS) if type_ == FLOAT and not is_extreme else None
    if exact:
        code.add(x.CLEAR_SUM, exact)
    else:
        code.add(x.MOVE, total, code.constant(FLOAT, math.nan) if type_ == FLOAT else zero)
    code.add(x.MOVE, count, zero)
    with code.block():
        wanted = names(target) if target and is_extreme else None
        best = (
            (aggregate.name, target.name) if is_extreme and isinstance(target, Variable) else None
        )
        into = into._replace(state=exact or total)
        add(aggregate.body, wanted, by_assignment=aggregate.by_assignment, extreme=best, into=into)
        if target and exact:
            code.add(x.ADD_TO_SUM, exact, scope.value(target))
        elif target:
            value = scope.value(target)
            if is_extreme:
                with code.block():  # It starts from the first value, and a NaN gives way to any.
                    if type_ == FLOAT:
                        code.add(x.COMPARE, total, total, arithmetic.UNORDERED, kind)
                    else:
                        code.require(count, "=", zero)
                    code.add(x.MOVE, total, value)
            code.add(x.APPLY, total, total, value, arithmetic.FUNCTIONS[function], kind)
        code.increment(count)
        if enough:  # With so many, it goes on to the end of the block.
            code.require(count, ">=", code.integer(enough))
        else:
            code.jump(code.fail)
    if exact:
        code.add(x.ROUND_SUM, total, exact, count if aggregate.name == "mean" else one)
    scope.bound = outside


def add_stretch(
    scope: RuleScope, atom: Atom, key: dict[int, int], access: Access, into: RunningState
) -> None:
    """Take at once all rows that have the key and lie within the bounds, and then fail, unless a
    count has enough."""
    code, how, type_ = scope.code, Sorting(atom.relation, tuple(key), distinct=access.distinct), ""
    if access.by:
        type_ = scope.rule.types[access.by]
        how = how._replace(order=column_of(access.by, atom), kind=arithmetic.KINDS[type_])
    cursor, levels = code.open_sorted(how, [*key.values()], how.order), None
    function, target = into.gathering
    if isinstance(target, Variable):
        kind = arithmetic.KINDS[scope.type_of(target)]
        levels = ColumnSummary(column_of(target.name, atom), arithmetic.FUNCTIONS[function], kind)
    if type_ == FLOAT:  # NaN is sorted last, and passes no comparison.
        code.narrow(cursor, how, "<=", [(1, code.constant(FLOAT, math.inf))])
    for operator, [(_, term)] in access.bounds:
        code.require(cursor + NEXT, "<", cursor + END)  # With no row, it is never worked out.
        bound = scope.compared(term)
        code.require(bound, "=", bound, type_)
        if operator == "!=":  # The rows below it are taken here, and those above it next.
            code.add(x.MOVE, end := code.registers(), cursor + END)
            code.narrow(cursor, how, "<", [(1, bound)])
            with code.block():
                code.fold(cursor, how, levels, into.state, into.matches, None)
            code.add(x.MOVE, cursor + END, end)
        code.narrow(cursor, how, ">" if operator == "!=" else operator, [(1, bound)])
    code.fold(cursor, how, levels, into.state, into.matches, into.enough)
