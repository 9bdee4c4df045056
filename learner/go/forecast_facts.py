"""The facts that `rulesets/forecast` reads: what the Go rules conclude before a move is played."""

import math
import threading
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array
from kosumi.base.knowledge import RULESETS
from kosumi.engine import board
from kosumi.engine.geometry import geometry
from kosumi.engine.tactics.facts import Facts, board_facts
from kosumi.engine.tactics.survey import Effort
from kosumi.kernel import Program, load
from kosumi.kernel.inspect.narrowing import narrowed_to
from kosumi.kernel.inspect.programs import checked_of, file_of
from kosumi.kernel.inspect.rerunning import Rerunner
from kosumi.kernel.inspect.rules import Row

FOLDER = RULESETS / "forecast"
PLAYING = Effort(string_nodes=1000, eye_nodes=600, life_nodes=1500, life_room=16)
_MOST_GRADED = 20  # `counts.dl` asks for no higher grade.


def size_of(position: Array) -> int:
    return math.isqrt(len(position) // 2)


def move_facts(positions: Array, effort: Effort = PLAYING) -> Facts:
    """The tactical searches of positions of one size, with those about each move."""
    size = size_of(positions[0])
    return board_facts(positions, size, geometry(positions, size), effort, True, 1)


def forecast_facts(positions: Array) -> Facts:
    """Of positions of one size, numbered from 0, by the shipped Go rules."""
    positions = positions.copy()
    positions[:, board.MOVE] = np.arange(len(positions))
    return judged(go_rules(), move_facts(positions))


def judged(rules: Program, facts: Facts) -> Facts:
    """The theory's inputs, from the facts of `move_facts` and a folder of Go rules."""
    declared, derived = checked_of(rules).relations, [n for n in _inputs() if n not in facts]
    for name in derived:
        if name not in declared or declared[name].types != _inputs()[name]:
            cause = f"forecasts need a relation {name}({', '.join(_inputs()[name])})"
            hint = f"copy the file that declares it from {RULESETS / 'go'}"
            raise error(Code.INCOMPLETE_RULESET, file_of(rules), cause, hint)
    found = conclusions(rules, facts, *derived)
    found["grade"] = [row for row in found["grade"] if int(row[1]) <= _MOST_GRADED]
    return {name: facts[name] if name in facts else found[name] for name in _inputs()}


def conclusions(program: Program, facts: Facts, *wanted: str) -> dict[str, list[Row]]:
    """The rows of these relations, in no order: a run with no proofs, for a player's pace."""
    runner, types, lock = _runner(program, wanted, frozenset(facts))
    with lock:
        runner.run({n: _words(runner, types[n], facts[n]) for n in facts if n in types})
        return {name: runner[name] for name in wanted}


@cache
def go_rules() -> Program:
    return load(RULESETS / "go" / "main.dl")


@cache
def _inputs() -> dict[str, tuple[str, ...]]:
    return {n: r.types for n, r in checked_of(load(FOLDER / "position.dl")).relations.items()}


@lru_cache(16)
def _runner(
    program: Program, wanted: tuple[str, ...], given: frozenset[str]
) -> tuple[Rerunner, Mapping[str, tuple[str, ...]], threading.Lock]:
    narrow, used = narrowed_to(program, tuple((name,) for name in wanted), given)
    relations = checked_of(program).relations
    return Rerunner(narrow), {name: relations[name].types for name in used}, threading.Lock()


def _words(runner: Rerunner, types: tuple[str, ...], rows: Iterable[Any]) -> Array:
    if isinstance(rows, np.ndarray):
        columns = [rows[field] for field in rows.dtype.names] if rows.dtype.names else [*rows.T]
    else:
        rows = [row if isinstance(row, tuple) else (row,) for row in rows]
        columns = [*zip(*rows, strict=True)]
    words = np.empty((len(rows), len(types)), np.int64)
    for i, (kind, column) in enumerate(zip(types, columns, strict=False)):
        if kind == "symbol":
            known = {symbol: runner.word(symbol) for symbol in {*column}}
            words[:, i] = [known[symbol] for symbol in column]
        else:
            words[:, i] = np.array(column, float).view(np.int64) if kind == "float" else column
    return words
