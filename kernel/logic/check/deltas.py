"""`.decl d = debug_delta(r)`: each row of `r`, with the iteration of its recursion that gave it."""

from dataclasses import replace

from kosumi.kernel.logic.check.clauses import unknown
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.check.strata import ITERATION
from kosumi.kernel.logic.syntax.tree import (
    AND,
    UNSIGNED,
    WILDCARD,
    Call,
    Clause,
    Constant,
    Declaration,
    Variable,
)


def spell_out_deltas(loading: Loading) -> None:
    """Writes each as a declaration and two rules. The second never holds, but keeps `d` in the
    recursion, where the first meets each row of `r` in the iteration after its own."""
    declared = {name.name: one for one in loading.each(Declaration) for name in one.names}
    for i, statement in enumerate(list(loading.statements)):
        if not (isinstance(statement, Declaration) and (source := statement.delta_of)):
            continue
        [name], at = statement.names, source.place
        with loading.collecting(name.name):
            if source.name not in declared:
                raise unknown(source.name, at, declared)
            columns = declared[source.name].columns
            with_iteration = (*columns, ("iteration", Variable(UNSIGNED, at)))
            loading.statements[i] = replace(statement, columns=with_iteration, delta_of=None)
            row = tuple(Variable(f"x{column}", at) for column in range(len(columns)))
            last = Call("-", (Call(ITERATION, (), at), Constant(1, "", at)), at)
            held, noted = (
                Call(source.name, row, at),
                Call(name.name, (*row, Variable(WILDCARD, at)), at),
            )
            loading.statements += [
                Clause((Call(name.name, (*row, last), at),), held, ""),
                Clause((held,), Call(AND, (noted, Variable("false", at)), at), ""),
            ]
