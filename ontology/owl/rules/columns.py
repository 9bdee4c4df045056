"""Individuals and values as the kernel's typed columns hold them, and untyped rules as its own.

A column's *datatype* is that of `Entities.datatype`: nothing for individuals, and for a property
with several kinds of value, their datatypes with spaces between.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from kosumi.base.errors import Place
from kosumi.kernel.inspect.rules import (
    TIME,
    UNNAMED,
    Atom,
    Condition,
    Relation,
    Row,
    Rule,
    Test,
    read_time,
    write_time,
)
from kosumi.kernel.inspect.text import tree
from kosumi.ontology.owl import values
from kosumi.ontology.owl.rules.builtins import LIKE_ITS_INPUTS
from kosumi.ontology.owl.rules.horn import Computed, Goal, Horn, in_order, is_variable
from kosumi.ontology.owl.values import (
    DATE_TIME,
    DEGREE,
    NUMBER,
    NUMERIC,
    STRING,
    TAGGED,
    Value,
    text_of,
)

INTEGER = "xsd:integer"
_Relations = Mapping[Any, tuple[Relation, Sequence[str]]]  # Each with its columns' datatypes.
_T_NORMS = ("min", "prod", "bdif")
_UNCHANGED = Computed("as", lambda value: value, LIKE_ITS_INPUTS)


def column_type(datatype: str) -> str:
    if datatype == INTEGER:
        return tree.NUMBER
    if datatype == DATE_TIME:
        return TIME
    return tree.FLOAT if datatype and {*datatype.split()} <= {*NUMERIC, DEGREE} else tree.SYMBOL


class Columns:
    """`symbol` gives the name by which rules know an individual."""

    def __init__(self, symbol: Callable[[str], str]) -> None:
        self._symbol = symbol
        self._computed: dict[tuple[Computed, tuple[str, ...]], Relation] = {}
        self._stated: dict[tuple[Any, str], Value] = {}

    def cell(self, thing: str | Value, datatype: str) -> Any:
        """None if the column cannot hold it."""
        if isinstance(thing, Value) and datatype == DEGREE:
            return float(thing.value)
        cell: Any = None
        if (type_ := column_type(datatype)) == tree.SYMBOL:
            cell = text_of(thing) if isinstance(thing, Value) else self._symbol(thing)
        elif type_ == TIME and isinstance(thing, Value) and thing.family == DATE_TIME:
            with suppress(ValueError):  # Its year is not from 1 to 9999.
                cell = read_time(thing.value)
        elif type_ != TIME and isinstance(thing, Value) and thing.family in NUMERIC:
            exact = thing.value if thing.family == NUMBER else float(thing.value)
            if type_ == tree.FLOAT:
                cell = float(text_of(thing))
            elif abs(exact) < 2**63 and exact == int(exact):
                cell = int(exact)
        if isinstance(thing, Value) and (" " in datatype or datatype in (TAGGED, DATE_TIME)):
            self._stated.setdefault((cell, datatype), thing)
        return cell

    def thing(self, cell: Any, datatype: str) -> Value:
        """A cell does not show its language, its zone, or which of several datatypes it has. So it
        is the stated value that is written like it, or else of the first datatype that reads it."""
        if stated := self._stated.get((cell, datatype)):
            return stated
        if datatype == TAGGED:
            return Value(TAGGED, (cell, ""))
        if datatype == DATE_TIME:
            return values.parsed(write_time(cell), DATE_TIME)
        datatypes = datatype.split() or [STRING]
        if isinstance(cell, str):
            readings = (values.parsed(cell, one) for one in datatypes)
            valid = (one for one in readings if one.family != values.ILL_TYPED)
            return next(valid, Value(STRING, cell))
        if datatypes[0] in (INTEGER, NUMBER):
            return values.number(cell) if math.isfinite(cell) else values.floating(cell)
        return values.floating(cell, datatypes[0])

    def rule(self, horn: Horn, relations: _Relations, place: Place, sentence: str) -> Rule | None:
        """As the kernel's typed rule. None if a constant does not fit its column."""
        datatypes: dict[str, str] = {}
        body: list[Condition] = []

        def terms(goal: Goal, wanted: Sequence[str]) -> tuple[tree.Term, ...]:
            return tuple(map(term, goal.arguments, wanted))

        def term(argument: Any, datatype: str) -> tree.Term:
            if not is_variable(argument):
                if (cell := self.cell(argument, datatype)) is None:
                    raise ValueError
                return tree.Constant(cell, column_type(datatype), place)
            have = datatypes.setdefault(argument, datatype)
            if column_type(have) == column_type(datatype):
                return tree.Variable(_variable(argument), place)
            pair = term(argument, have), term(f"{argument}{len(datatypes)}", datatype)
            body.append(Atom(self._relation(_UNCHANGED, (have, datatype)), pair, place))
            return pair[1]

        try:
            for goal in in_order(horn.body):
                if not goal.is_computed:
                    relation, wanted = relations[goal.relation]
                    body.append(Atom(relation, terms(goal, wanted), place, goal.negated))
                    continue
                if goal.relation.name == ">=":  # A degree is 1.
                    one = tree.Constant(1.0, tree.FLOAT, place)
                    body.append(Test(">=", terms(goal, [DEGREE])[0], one, place))
                    continue
                if goal.relation.name in _T_NORMS:  # The kernel's own, so that it sees them rise.
                    *parts, result = terms(goal, [DEGREE] * 3)
                    both = tree.Call(goal.relation.name, (*parts,), place, tree.FLOAT)
                    body.append(Test("=", result, both, place))
                    body += [Test(">", result, tree.Constant(0.0, tree.FLOAT, place), place)] * (
                        goal.relation.name == "bdif"
                    )
                    continue
                wanted = self.signature(goal, datatypes)
                if goal.relation.name == "!=":
                    left, right = terms(goal, wanted[:1] * 2)
                    body.append(Test("!=", left, right, place))
                else:
                    relation = self._relation(goal.relation, wanted)
                    body.append(Atom(relation, terms(goal, wanted), place))
            relation, wanted = relations[horn.head.relation]
            head = terms(horn.head, wanted)
        except ValueError:
            return None
        types = {_variable(name): column_type(datatype) for name, datatype in datatypes.items()}
        return Rule(relation, head, tuple(body), place, sentence, types)

    def signature(self, goal: Goal, datatypes: Mapping[str, str]) -> tuple[str, ...]:
        def of(argument: Any) -> str:
            if isinstance(argument, Value):
                return INTEGER if type(argument.value) is int else argument.family
            return datatypes.get(argument, "")

        if not (gives := goal.relation.gives):
            return tuple(map(of, goal.arguments))
        inputs = tuple(map(of, goal.arguments[:-1]))
        if gives in (LIKE_ITS_INPUTS, NUMBER) and not {*inputs} <= {INTEGER, NUMBER}:
            gives = values.DOUBLE
        elif gives == LIKE_ITS_INPUTS:
            gives = NUMBER if NUMBER in inputs else INTEGER
        return (*inputs, gives)

    def _relation(self, computed: Computed, datatypes: tuple[str, ...]) -> Relation:
        def rows(key: Row) -> list[Row]:
            found = computed.function(*map(self.thing, key, datatypes))
            if not computed.gives:
                return [()] if found else []
            cell = None if found is None else self.cell(found, datatypes[-1])
            return [] if cell is None else [(cell,)]

        if (computed, datatypes) not in self._computed:
            types = tuple(map(column_type, datatypes))
            self._computed[computed, datatypes] = Relation(
                f"({computed.name})",
                types,
                types,
                Place(computed.name),
                inputs=len(types) - bool(computed.gives),
                compute=lambda batch: [*map(rows, batch)],
                source=computed,
                declared_types=(*types[:-1], tree.DEGREE) if computed.gives == DEGREE else types,
                qualifiers=frozenset([UNNAMED]),
            )
        return self._computed[computed, datatypes]


def _variable(name: str) -> str:
    """With a `#`, it is none that an author wrote, and a proof does not list it."""
    bare = name[1:].strip("<>")
    return f"{bare.rpartition('#')[2].rpartition('/')[2]}#{bare}"
