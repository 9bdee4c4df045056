"""A term given as arithmetic, as fuzzylite's `Function` and jFuzzyLogic's `FUNCTION` are."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from kosumi.kernel.fuzzy.names import NAME

_Node = Callable[[Sequence[float]], Any]
_LONGEST = 2000
_SAME_IN_NUMPY = "abs fabs ceil floor exp log log10 log1p sqrt sin cos tan sinh cosh tanh fmod"
_FUNCTIONS: dict[object, Any] = {
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    **{f"a{f}": getattr(np, f"arc{f}") for f in "sin cos tan tan2 sinh cosh tanh".split()},  # noqa: SIM905
    **{"min": np.fmin, "max": np.fmax, "pow": np.power, "eq": np.equal, "neq": np.not_equal},
    **{"gt": np.greater, "ge": np.greater_equal, "lt": np.less, "le": np.less_equal},
    "round": np.frompyfunc(lambda x: np.trunc(x + np.copysign(0.5, x)), 1, 1),
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Mod: np.fmod, ast.Pow: np.power, ast.UAdd: np.positive},
    **{ast.USub: np.negative, ast.Invert: np.negative},
}


def parse_formula(text: str, places: Mapping[str, int]) -> Callable[[Sequence[float]], float]:
    """A function of the values that `places` index by name. Raises ValueError with the cause."""

    def numbered(name: re.Match[str]) -> str:
        if name[0] not in places:
            raise ValueError(f"this formula can use only {', '.join(places)}, not '{name[0]}'")
        return f"_{places[name[0]]}"

    if len(text) > _LONGEST:
        raise ValueError(f"a formula may have at most {_LONGEST:,} characters")
    try:
        source = NAME.sub(numbered, " ".join(text.split())).replace("^", "**")
        root = _built(ast.parse(source, mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError, OverflowError):
        raise ValueError(f"cannot read the formula '{text}'") from None

    def value(values: Sequence[float]) -> float:
        with np.errstate(all="ignore"):
            return float(root(values))

    return value


def _built(node: ast.expr) -> _Node:
    key: object
    match node:
        case ast.Constant(int() | float() as literal):
            constant = float(literal)
            return lambda _: constant
        case ast.Name(name) if name[1:].isdigit():
            place = int(name[1:])
            return lambda values: values[place]
        case ast.UnaryOp(ast.Invert(), ast.BinOp(base, ast.Pow(), exponent) as power) if (
            power.end_col_offset == node.end_col_offset  # In fuzzylite, ~a^b is (-a)^b.
        ):
            key, operands = ast.Pow, [ast.UnaryOp(ast.USub(), base), exponent]
        case ast.UnaryOp(operator, operand):
            key, operands = type(operator), [operand]
        case ast.BinOp(left, between, right):
            key, operands = type(between), [left, right]
        case ast.Call(ast.Name(name), operands, []):
            key = name.lower()
            if key not in _FUNCTIONS:
                raise ValueError(f"a formula has no function '{name}'")
        case _:
            raise SyntaxError
    if key not in _FUNCTIONS or _FUNCTIONS[key].nin != len(operands):
        raise SyntaxError
    function, parts = _FUNCTIONS[key], [*map(_built, operands)]
    return lambda values: float(function(*[part(values) for part in parts]))
