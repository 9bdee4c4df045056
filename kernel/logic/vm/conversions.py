"""Code for the functors that depend on how a value is held: records, gaps, casts and times.

`records.py` describes the words.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from kosumi.kernel.logic.check import times
from kosumi.kernel.logic.check.column_types import DURATION, TIME, Compound, Nullable, present
from kosumi.kernel.logic.check.functors import AUTOINC, COALESCE, INTEGERS, PROMOTE, FunctorError
from kosumi.kernel.logic.check.rules import CAST, SOME
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, Call
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm import records
from kosumi.kernel.logic.vm.assembler import Assembler, TableSpec
from kosumi.kernel.logic.vm.records import LEAST_PLAIN_WORD, MISSING_WORD, RECORDS

_RANGES = {TIME: (times.EARLIEST, times.LATEST), DURATION: (-times.LONGEST, times.LONGEST)}


def apply(code: Assembler, call: Call, types: Sequence[str], arguments: list[int]) -> int:
    """The register of the result. `types` are the arguments' and then the result's."""
    if call.name == SOME:
        return _boxed(code, arguments[0], types[0])
    if call.name == "ord" and isinstance(types[0], Compound) and types[0].is_record:
        number = code.apply("bshr", NUMBER, arguments[0], code.integer(records.ROW_SHIFT))
        return code.apply("band", NUMBER, number, code.integer(records.ROW_MASK))
    if call.name in (CAST, "ord"):
        return cast(code, arguments[0], call.type)
    if call.name == AUTOINC:
        match = _pack(code, arguments)
        word = code.apply(
            "bshr", NUMBER, _pack(code, [match], AUTOINC), code.integer(records.ROW_SHIFT)
        )
        row = code.apply("band", NUMBER, word, code.integer(records.ROW_MASK))
        return code.apply("-", NUMBER, row, code.integer(1))
    if isinstance(call.type, Compound) and call.name in call.type.constructors:
        return record(code, call, types, arguments, may_draft=False)
    result = code.registers()
    if call.name == COALESCE:
        with code.block() as none_has_a_value:
            found = code.fail
            for argument, type_ in zip(arguments, types, strict=False):
                with code.block():
                    is_nullable = isinstance(type_, Nullable)
                    value = _unboxed(code, argument, type_) if is_nullable else argument
                    code.add(x.MOVE, result, value)
                    code.jump(found)
            code.jump(none_has_a_value)
    elif call.name == PROMOTE:
        code.add(x.MOVE, result, code.integer(MISSING_WORD))
        with code.block():
            value = code.apply(
                "to_float", present(types[0]), _unboxed(code, arguments[0], types[0])
            )
            code.add(x.MOVE, result, value)  # The word of a whole float is never a low one.
    else:  # `missing`
        code.add(x.MOVE, result, code.integer(0))
        if isinstance(types[0], Nullable):
            with code.block():
                code.require(arguments[0], "=", code.integer(MISSING_WORD))
                code.add(x.MOVE, result, code.integer(1))
    return result


def record(
    code: Assembler, call: Call, types: Sequence[str], fields: list[int], may_draft: bool
) -> int:
    assert isinstance(call.type, Compound)
    nested = [at for at, type_ in zip(fields, types, strict=False) if isinstance(type_, Compound)]
    return _pack(code, fields, RECORDS, nested, call.type.constructors[call.name].tag, may_draft)


def take_apart(code: Assembler, pattern: Call, whole: int) -> list[int]:
    """The registers of the fields. It fails unless the pattern's constructor made the value."""
    if pattern.name == SOME:
        return [_unboxed(code, whole, pattern.type)]
    assert isinstance(pattern.type, Compound)
    return _unpack(code, whole, len(pattern.arguments), pattern.type.constructors[pattern.name].tag)


def cast(code: Assembler, word: int, type_: str) -> int:
    if type_ == FLOAT:
        return code.apply("as_key", FLOAT, word)
    if type_ not in INTEGERS:
        code.call(partial(_check_word, word, type_))
    return word


def _check_word(register: int, type_: str, registers: Any, database: Any) -> bool:
    word, values = registers[register], database.values
    try:
        return bool(values.word(type_, values.value(type_, word)) == word)
    except (LookupError, ValueError, OverflowError):
        return False


def _pack(
    code: Assembler,
    fields: list[int],
    owner: str = RECORDS,
    nested: Sequence[int] = (),
    tag: int = 0,
    may_draft: bool = False,
) -> int:
    result, table = code.registers(), TableSpec(owner, len(fields), len(fields))
    drafted = [place for place, field in enumerate(fields) if field in code.unit.drafted]
    how = [tag, int(may_draft), len(drafted), *drafted]
    code.add(x.PACK, code.link(table), result, fields, list(nested), how)
    return result


def _unpack(code: Assembler, whole: int, width: int, tag: int = 0) -> list[int]:
    fields = [code.registers() for _ in range(width)]
    code.add(x.UNPACK, code.link(TableSpec(RECORDS, width, width)), whole, fields, tag)
    return fields


def _boxed(code: Assembler, word: int, type_: str) -> int:
    if type_ not in (*INTEGERS, FLOAT):
        return word
    result = code.registers()
    code.add(x.MOVE, result, word)
    with code.block():
        code.require(word, "<", code.integer(LEAST_PLAIN_WORD))
        boxed = code.apply("+", NUMBER, _pack(code, [word]), code.integer(MISSING_WORD))
        code.add(x.MOVE, result, boxed)
    return result


def _unboxed(code: Assembler, word: int, type_: str) -> int:
    code.require(word, "!=", code.integer(MISSING_WORD))
    if present(type_) not in (*INTEGERS, FLOAT):
        return word
    result = code.registers()
    code.add(x.MOVE, result, word)
    with code.block():
        code.require(word, "<", code.integer(LEAST_PLAIN_WORD))
        [plain] = _unpack(code, code.apply("-", NUMBER, word, code.integer(MISSING_WORD)), 1)
        code.add(x.MOVE, result, plain)
    return result


def on_times(code: Assembler, call: Call, types: Sequence[str], arguments: list[int]) -> int:
    """Arithmetic on microseconds. What scales a duration is worked out in floats."""
    name = call.name
    if FLOAT not in types:
        result, *others = arguments
        for other in others or [result]:
            result = code.apply(name, NUMBER, result, other)
        return check_range(code, result, call.type) if name in ("+", "-") else result
    floats = [
        code.apply("to_float", NUMBER, register) if type_ == DURATION else register
        for register, type_ in zip(arguments, types, strict=False)
    ]
    if name in times.UNITS:
        name, floats = "*", [*floats, code.constant(FLOAT, float(times.UNITS[name]))]
    result = code.apply(name, FLOAT, *floats)
    if call.type == FLOAT:
        return result
    whole = code.apply("round", FLOAT, result, code.integer(0))
    return code.apply("to_number", FLOAT, check_range(code, whole, DURATION, FLOAT))


def require_in_range(code: Assembler, word: int, type_: str, held_as: str = NUMBER) -> None:
    for comparison, bound in zip((">=", "<="), _RANGES.get(type_, ()), strict=False):
        code.require(word, comparison, code.constant(held_as, bound), held_as)


def check_range(code: Assembler, word: int, type_: str, held_as: str = NUMBER) -> int:
    with code.block() as outer:
        within = code.fail
        with code.block():
            require_in_range(code, word, type_, held_as)
            code.jump(within)
        code.fail = outer
        code.call(partial(_refuse, type_))
        code.fail = within
    return word


def _refuse(type_: str, *_: Any) -> bool:
    limit = "from the year 1 to 9999" if type_ == TIME else "of at most 9,999 years"
    raise FunctorError(f"this gives no {type_} {limit}")
