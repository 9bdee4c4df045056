"""A Python function as a functor."""

import inspect
import reprlib
from collections.abc import Callable
from functools import partial
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.kernel.logic.check.column_types import DURATION, TIME, Compound, Nullable
from kosumi.kernel.logic.check.functors import FunctorError
from kosumi.kernel.logic.check.printing import show_fact
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.check.spelling import from_python
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL

Function = Callable[..., Any]
_ANNOTATED = {"int": NUMBER, "bool": NUMBER, "float": FLOAT, "str": SYMBOL}
_ANNOTATED |= {"datetime": TIME, "date": TIME, "timedelta": DURATION}


def annotated_types(name: str, function: Function, place: Place) -> tuple[str, ...]:
    """The types of the arguments and then of the result, for a functor with no declaration."""
    try:
        signature = inspect.signature(function)
        notes = [p.annotation for p in signature.parameters.values()]
        texts = [
            note.__name__ if isinstance(note, type) else str(note)
            for note in (*notes, signature.return_annotation)
        ]
        return tuple(
            _ANNOTATED[text.removesuffix(" | None").removeprefix("datetime.")] for text in texts
        )
    except (KeyError, TypeError, ValueError):
        hint = f"annotate it with int, float and str, or write .functor {name}(x: number): number"
        cause = f"the types of the functor '{name}' are not known"
        raise error(Code.BAD_DECLARATION, place, cause, hint) from None


def refusing(name: str) -> Function:
    """What stands for the function of a functor that has none."""

    def refuse(*_: object) -> None:
        hint = "write it in Python, and give its file with --functors"
        raise FunctorError(f"@{name} must run here, and has no function: {hint}")

    return refuse


def user_functor(name: str, function: Function, types: tuple[str, ...], place: Place) -> Relation:
    """None from the function is a record's nil. For any other type it is no value, and the rule
    does not fire."""
    if Nullable in map(type, types):
        cause = f"a functor neither takes nor gives a missing value, so '{name}' can have no '?'"
        raise error(Code.BAD_DECLARATION, place, cause, "it may return None to give no value")
    gives_records = isinstance(types[-1], Compound) and types[-1].is_record

    def results(arguments: Row) -> list[Row]:
        try:
            value = function(*arguments)
        except FunctorError:
            raise
        except Exception as problem:
            call = show_fact(f"@{name}", arguments)
            raise FunctorError(f"{call} raised {type(problem).__name__}: {problem}") from problem
        try:
            return [] if value is None and not gives_records else [(from_python(value, types[-1]),)]
        except ValueError:
            call, shown = show_fact(f"@{name}", arguments), reprlib.repr(value)
            raise FunctorError(f"{call} returned {shown}, which is not a {types[-1]}") from None

    compute = partial(map, results)
    return Relation(f"@{name}", types, types, place, inputs=len(types) - 1, compute=compute)
