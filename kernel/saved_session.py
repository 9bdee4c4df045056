"""A session as a JSON file: its given facts and its windows. `docs/sessions.md` has the format.

Nothing derived is saved, so the file opens with rules that have been edited since.
"""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.base.files import read_text
from kosumi.base.jit import Array
from kosumi.base.limits import Limits
from kosumi.base.writing import write_file
from kosumi.kernel.logic.check import spelling
from kosumi.kernel.logic.check.column_types import Nullable, present
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.incremental.window import WINDOW_TYPES, Window
from kosumi.kernel.logic.syntax.tree import SYMBOL
from kosumi.kernel.logic.vm.sorted_rows import in_order
from kosumi.kernel.logic.vm.values import Values

_FORMAT, _VERSION = "kosumi-session", 1


def save(
    path: Path,
    program: Checked,
    values: Values,
    given: Mapping[Relation, Array],
    windows: Iterable[Window],
) -> None:
    relations = {}
    for relation, words in given.items():
        written = _written(program, relation, values)
        held = set(map(tuple, words.tolist()))
        parts = {"rows": held - written, "retracted": written - held}
        if any(parts.values()):
            relations[relation.name] = {"columns": _columns(relation)} | {
                part: _cells(relation, values, rows) for part, rows in parts.items()
            }
    slides = [
        {"relation": w.relation.name, "column": w.relation.columns[w.column]}
        | {"span": w.span, "end": w.end}
        for w in windows
    ]
    whole = {"format": _FORMAT, "version": _VERSION, "relations": relations, "windows": slides}
    write_file(path, json.dumps(whole, allow_nan=False) + "\n")


def read(
    path: Path, program: Checked, limits: Limits
) -> tuple[Values, dict[Relation, Array], list[Window]]:
    """The facts written in the rules come from the rules as they are, but for those retracted."""
    try:
        whole = json.loads(read_text(path, limits))
    except (ValueError, RecursionError) as problem:
        place = Place(str(path), getattr(problem, "lineno", 0))
        raise error(
            Code.MALFORMED_FILE, place, "this is not a saved session, or not all of one"
        ) from None
    if not isinstance(whole, dict) or whole.get("format") != _FORMAT:
        raise error(Code.UNKNOWN_FORMAT, path, "this is not a saved session")
    if (version := whole.get("version")) != _VERSION:
        cause = f"this session was saved in version {version!r:.20} of the format, not {_VERSION}"
        raise error(Code.UNSUPPORTED, path, cause, "open it with the Kosumi that saved it")
    values = Values()
    try:
        rows = {relation: _written(program, relation, values) for relation in program.facts}
        for name, saved in whole["relations"].items():
            relation = _relation(program, name)
            if saved["columns"] != _columns(relation):
                then, now = (", ".join(one) for one in (saved["columns"], _columns(relation)))
                raise ValueError(f"it has {name}({then}), but the rules declare {name}({now})")
            added, retracted = (_words(relation, values, saved[k]) for k in ("rows", "retracted"))
            rows[relation] = (rows.get(relation, set()) - retracted) | added
        windows = [_window(program, **saved) for saved in whole["windows"]]
    except ValueError as problem:
        raise error(Code.MALFORMED_FILE, path, f"cannot open the session: {problem}") from None
    except (AttributeError, KeyError, TypeError):
        raise error(Code.MALFORMED_FILE, path, "cannot open the session: it is damaged") from None
    return values, {relation: _array(relation, own) for relation, own in rows.items()}, windows


def _relation(program: Checked, name: str) -> Relation:
    relation = program.relations.get(name)
    if relation is None or relation.compute or relation in program.inline:
        raise ValueError(f"it has facts of {name!r:.80}, which the rules do not store")
    return program.links.get(relation, relation)


def _window(program: Checked, relation: str, column: str, span: float, end: float | None) -> Window:
    own = _relation(program, relation)
    if column not in own.columns or own.types[own.columns.index(column)] not in WINDOW_TYPES:
        raise ValueError(f"'{relation}' has no column {column!r:.80} of times for its window")
    if not (span > 0 and math.isfinite(span + (end or 0))):
        raise TypeError
    return Window(own, own.columns.index(column), span, end)


def _columns(relation: Relation) -> list[str]:
    return [
        f"{name}: {type_}" for name, type_ in zip(relation.columns, relation.types, strict=True)
    ]


def _written(program: Checked, relation: Relation, values: Values) -> set[tuple[int, ...]]:
    return _encoded(relation, values, [*program.facts.get(relation, ())])


def _encoded(relation: Relation, values: Values, rows: list[Row]) -> set[tuple[int, ...]]:
    return set(map(tuple, values.encode_rows(relation.types, rows).tolist()))


def _array(relation: Relation, rows: set[tuple[int, ...]]) -> Array:
    return np.array(sorted(rows), np.int64).reshape(len(rows), len(relation.types))


def _cells(relation: Relation, values: Values, rows: set[tuple[int, ...]]) -> list[list[Any]]:
    def cell(value: Any, type_: str) -> Any:
        is_gap = value is None and isinstance(type_, Nullable)
        if (
            is_gap
            or isinstance(value, str | int)
            or (isinstance(value, float) and math.isfinite(value))
        ):
            return value
        return spelling.write_value(value, type_, quoted=True)

    decoded = values.decode(
        relation.types, in_order(values, relation.types, _array(relation, rows))
    )
    return [[*map(cell, row, relation.types)] for row in decoded]


def _words(relation: Relation, values: Values, rows: list[list[Any]]) -> set[tuple[int, ...]]:
    def value(cell: Any, type_: str) -> Any:
        is_spelled = isinstance(cell, str) and present(type_) != SYMBOL
        return spelling.read_value(cell, type_) if is_spelled else spelling.from_python(cell, type_)

    if any(not isinstance(row, list) or len(row) != len(relation.types) for row in rows):
        raise TypeError
    decoded = [tuple(map(value, row, relation.types)) for row in rows]
    if relation.graded and not all(0 <= row[-1] <= 1 for row in decoded):
        raise ValueError(f"a degree of '{relation.name}' is not from 0 to 1")
    return _encoded(relation, values, decoded)
