"""An aggregate as code: a loop over the matches of its body, with a running total and count."""

import math
from collections.abc import Callable

from kosumi.kernel.logic.check.rules import Aggregate
from kosumi.kernel.logic.syntax.tree import FLOAT, names
from kosumi.kernel.logic.vm import arithmetic, exact_sum
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.assembler import TableSpec
from kosumi.kernel.logic.vm.expressions import RuleScope

_AddBody = Callable[..., object]  # `Join.add`


def add_aggregate(scope: RuleScope, aggregate: Aggregate, remembers: bool, add: _AddBody) -> None:
    """`add` compiles its body. If it `remembers`, it is worked out once for each set of inputs."""
    code = scope.code
    total, count = code.registers(), code.registers()
    key = dict(enumerate(scope.bound[name] for name in sorted(aggregate.inputs)))
    memory = TableSpec(aggregate, len(key) + 2, len(key))
    with code.block():
        if remembers:
            with code.block() as computed:
                code.lookup(memory, key, {len(key): total, len(key) + 1: count})
                code.jump(computed)
        _accumulate(scope, aggregate, total, count, add)
        if remembers:
            code.add(x.REMEMBER, code.link(memory), [*key.values(), total, count])
    if aggregate.name not in ("count", "sum"):
        code.require(count, ">", code.integer(0))
    result = total if aggregate.target else count
    is_float = scope.type_of(aggregate.result) == FLOAT
    scope.bind(aggregate.result, code.apply("as_key", FLOAT, result) if is_float else result)


def _accumulate(
    scope: RuleScope, aggregate: Aggregate, total: int, count: int, add: _AddBody
) -> None:
    code, outside, target = scope.code, dict(scope.bound), aggregate.target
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
        add(aggregate.body, wanted, by_assignment=aggregate.by_assignment)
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
            function = arithmetic.FUNCTIONS[aggregate.name if is_extreme else "+"]
            code.add(x.APPLY, total, total, value, function, kind)
        code.increment(count)
        code.jump(code.fail)
    if exact:
        code.add(x.ROUND_SUM, total, exact, count if aggregate.name == "mean" else one)
    scope.bound = outside
