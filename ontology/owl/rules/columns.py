"""Individuals and values as the kernel's typed columns hold them, and untyped rules as its own.

A column's *datatype* is that of `Entities.datatype`: nothing for individuals.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from kosumi.base.errors import Place
from kosumi.kernel.inspect.rules import UNNAMED, Condition, Relation, Row, Rule, Test
from kosumi.kernel.inspect.rules import Atom as KernelAtom
from kosumi.kernel.inspect.text import tree
from kosumi.ontology.owl.rules.horn import Atom, Computed, Horn, is_variable
from kosumi.ontology.owl.rules.swrl import LIKE_ITS_INPUTS
from kosumi.ontology.owl.values import (
    ILL_TYPED,
    NUMBER,
    NUMERIC,
    STRING,
    TAGGED,
    Value,
    number,
    parsed,
    text_of,
)

INTEGER = "xsd:integer"
_UNCHANGED = Computed("as", lambda value: value, LIKE_ITS_INPUTS)


def column_type(datatype: str) -> str:
    if datatype == INTEGER:
        return tree.NUMBER
    return tree.FLOAT if datatype in NUMERIC else tree.SYMBOL


class Columns:
    def __init__(self, symbol: Callable[[str], str]) -> None:
        self._symbol = symbol
        self._computed: dict[tuple[Computed, tuple[str, ...]], Relation] = {}

    def cell(self, thing: str | Value, datatype: str) -> tree.Value | None:
        """None if the column cannot hold it."""
        type_ = column_type(datatype)
        if type_ == tree.SYMBOL:
            return text_of(thing) if isinstance(thing, Value) else self._symbol(thing)
        if not isinstance(thing, Value) or thing.family not in NUMERIC:
            return None
        if type_ == tree.FLOAT:
            return float(text_of(thing))
        is_whole = abs(thing.value) < 2**63 and thing.value == int(thing.value)
        return int(thing.value) if is_whole else None

    def thing(self, cell: Any, datatype: str) -> Value:
        if isinstance(cell, str):
            found = Value(TAGGED, (cell, "")) if datatype == TAGGED else parsed(cell, datatype)
            return Value(STRING, cell) if found.family == ILL_TYPED else found
        is_exact = datatype in (INTEGER, NUMBER) and math.isfinite(cell)
        return number(cell) if is_exact else Value(datatype.replace(NUMBER, "xsd:double"), cell)

    def rule(
        self,
        horn: Horn,
        relations: Mapping[Any, tuple[Relation, Sequence[str]]],
        place: Place,
        sentence: str,
    ) -> Rule | None:
        """`relations` has each with its datatypes. None if a constant does not fit its column."""
        datatypes: dict[str, str] = {}
        body: list[Condition] = []

        def terms(atom: Atom, wanted: Sequence[str]) -> tuple[tree.Term, ...]:
            return tuple(map(term, atom.arguments, wanted))

        def term(argument: Any, datatype: str) -> tree.Term:
            if not is_variable(argument):
                if (cell := self.cell(argument, datatype)) is None:
                    raise ValueError
                return tree.Constant(cell, column_type(datatype), place)
            have = datatypes.setdefault(argument, datatype)
            if column_type(have) == column_type(datatype):
                return tree.Variable(_variable(argument), place)
            pair = term(argument, have), term(f"{argument}{len(datatypes)}", datatype)
            body.append(KernelAtom(self._relation(_UNCHANGED, (have, datatype)), pair, place))
            return pair[1]

        try:
            for atom in _in_order(horn.body):
                if not atom.is_computed:
                    relation, wanted = relations[atom.relation]
                    body.append(KernelAtom(relation, terms(atom, wanted), place))
                    continue
                wanted = self.signature(atom, datatypes)
                if atom.relation.name == "!=":
                    left, right = terms(atom, wanted[:1] * 2)
                    body.append(Test("!=", left, right, place))
                else:
                    relation = self._relation(atom.relation, wanted)
                    body.append(KernelAtom(relation, terms(atom, wanted), place))
            relation, wanted = relations[horn.head.relation]
            head = terms(horn.head, wanted)
        except ValueError:
            return None
        types = {_variable(name): column_type(datatype) for name, datatype in datatypes.items()}
        return Rule(relation, head, tuple(body), place, sentence, types)

    def signature(self, atom: Atom, datatypes: Mapping[str, str]) -> tuple[str, ...]:
        def of(argument: Any) -> str:
            if isinstance(argument, Value):
                return INTEGER if type(argument.value) is int else argument.family
            return datatypes.get(argument, "")

        if not (gives := atom.relation.gives):
            return tuple(map(of, atom.arguments))
        inputs = tuple(map(of, atom.arguments[:-1]))
        if gives in (LIKE_ITS_INPUTS, NUMBER) and not {*inputs} <= {INTEGER, NUMBER}:
            gives = "xsd:double"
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
                qualifiers=frozenset([UNNAMED]),
            )
        return self._computed[computed, datatypes]


def _variable(name: str) -> str:
    """With a `#`, it is none that an author wrote, and a proof does not list it."""
    bare = name[1:].strip("<>")
    return f"{bare.rpartition('#')[2].rpartition('/')[2]}#{bare}"


def _in_order(body: Sequence[Atom]) -> list[Atom]:
    """Each computed atom after those that give its inputs."""
    ordered, pending = [], list(body)
    known: set[str] = set()
    while pending:
        atom = next(a for a in pending if a.needs() <= known)
        pending.remove(atom)
        ordered.append(atom)
        known.update(atom.variables)
    return ordered
