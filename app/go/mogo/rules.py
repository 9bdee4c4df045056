"""`rulesets/mogo` as the tables that MoGo's search reads."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.base.files import read_text
from kosumi.base.jit import Array
from kosumi.base.writing import write_file
from kosumi.engine.mogo import knowledge as tables
from kosumi.engine.mogo.goban import EDGE
from kosumi.engine.mogo.knowledge import FEATURES, KINDS, MARKS, SETTINGS
from kosumi.engine.points import BLACK, EMPTY, WHITE
from kosumi.engine.records.game import Game
from kosumi.kernel import Result
from kosumi.kernel.inspect.contracts import Contract

_RELATIONS = dict.fromkeys(FEATURES, "number number") | {
    "setting": "symbol float",
    "advice": "number symbol float",
    "shape_advice": "symbol number float",
}
_CONTRACT = Contract("mogo", _RELATIONS)
_COLORS = {mark: [color] for color, mark in enumerate(MARKS)} | {
    "x": [EMPTY, WHITE, EDGE],
    "o": [EMPTY, BLACK, EDGE],
    "?": [EMPTY, BLACK, WHITE, EDGE],
}
_SWAP = str.maketrans("XOxo", "OXox")
_MOST_ADVICE = 1e6


def load_knowledge(folder: Path | None = None) -> Array:
    """Raises KosumiError."""
    folder = folder or _CONTRACT.shipped
    values = np.meshgrid(*FEATURES.values(), indexing="ij")
    facts = {
        name: np.column_stack([np.arange(KINDS), column.ravel()])
        for name, column in zip(FEATURES, values, strict=True)
    }
    result = _CONTRACT.load(folder).run(facts, facts_dir=folder)
    knowledge, place = tables.new_knowledge(), Place(str(folder / "main.dl"))
    record = knowledge[0]
    for name, value in _settings(result, place).items():
        record[name] = value
    record["advice"], record["shape_advice"] = _advice(result, place), _shape_advice(result, folder)
    for picture in _patterns(folder / "patterns.txt"):
        record["flags"][tables.matching([_COLORS[mark] for mark in picture])] |= tables.IS_PATTERN
    return knowledge


def write_shapes(games: Iterable[Game], out: Path) -> tuple[int, int]:
    """Count the games' shapes into a `shapes.tsv`. Returns the numbers of games and of shapes."""
    from kosumi.engine.mogo.shape_counts import ShapeCounts

    counts = ShapeCounts()
    for game in games:
        counts.add(game)
    if not (rows := list(counts.rows())):
        raise error(Code.TOO_LITTLE_DATA, out, "there is no move to count")
    lines = [("picture", "beside", "seen", "played"), *rows]
    write_file(out, "".join("\t".join(map(str, line)) + "\n" for line in lines))
    return counts.games, len(rows)


def _settings(result: Result, place: Place) -> dict[str, float]:
    given = [(str(name), float(value)) for name, value in result["setting"]]
    for name, _ in given:
        if name not in SETTINGS:
            hint = f"there are {', '.join(SETTINGS)}"
            raise error(Code.BAD_SETTING, place, f"there is no setting {name}", hint)
    for name, (least, most) in SETTINGS.items():
        values = [value for its_name, value in given if its_name == name]
        if len(values) != 1 or not least <= values[0] <= most:
            cause = f"the setting {name} needs one value, from {least:g} to {most:g}"
            raise error(Code.BAD_SETTING, place, cause)
    return dict(given)


def _advice(result: Result, place: Place) -> Array:
    rows, table = result.to_numpy("advice"), np.zeros((KINDS, 2))
    kinds, _, playouts = (rows[name] for name in rows.dtype.names or ())
    if not ((kinds >= 0) & (kinds < KINDS) & (abs(playouts) <= _MOST_ADVICE)).all():
        cause = f"advice must be for a given move, and within ±{_MOST_ADVICE:,.0f}"
        raise error(Code.BAD_SETTING, place, cause)
    np.add.at(table, (kinds, (playouts < 0).astype(int)), abs(playouts))
    return table


def _shape_advice(result: Result, folder: Path) -> Array:
    rows = [(str(p), int(beside), float(n)) for p, beside, n in result["shape_advice"]]
    table = np.zeros((2, tables.SHAPES))
    for picture, is_beside, playouts in rows:
        is_picture = re.fullmatch(r"[.XO#]{3}/[.XO#]\.[.XO#]/[.XO#]{3}", picture)
        if not (is_picture and is_beside in (0, 1) and abs(playouts) <= _MOST_ADVICE):
            cause = f"cannot use shape_advice({picture}, {is_beside}, {playouts:g})"
            hint = "a picture in shapes.tsv reads as XO./X../###, and `beside` is 0 or 1"
            raise error(Code.BAD_SETTING, folder, cause, hint)
    colors = [[MARKS.index(mark) for mark in row[0].replace("/", "")] for row in rows]
    turned = tables.turned_shapes(np.array(colors, np.int8).reshape(-1, 9))
    for (_, is_beside, playouts), shapes in zip(rows, turned, strict=True):
        table[is_beside, shapes] += playouts  # A shape that is listed twice here gains once.
    return table


def _patterns(file: Path) -> Iterator[str]:
    """Each pattern's nine marks, and again with the colours swapped where it holds for either."""
    lines = [
        (Place(str(file), number, 1, line), text)
        for number, line in enumerate(read_text(file).splitlines(), 1)
        if (text := "".join(line.partition("//")[0].split()))
    ]
    if not lines:
        raise error(Code.BAD_SETTING, file, "it has no patterns")
    for start in range(0, len(lines), 4):
        (place, heading), *rows = lines[start : start + 4]
        whose = heading.partition(":")[0].lower()
        if whose not in ("either", "mover") or len(rows) < 3:
            cause = "a pattern is `either: NAME` or `mover: NAME`, and then three rows"
            raise error(Code.MALFORMED_FILE, place, cause)
        for place, row in rows:
            if len(row) != 3 or not set(row) <= set(_COLORS):
                cause = f"a row has three of the marks {' '.join(_COLORS)}"
                raise error(Code.MALFORMED_FILE, place, cause)
        picture = "".join(row for _, row in rows)
        if picture[4] != ".":
            cause = "the centre is where the move goes, so it must be `.`"
            raise error(Code.MALFORMED_FILE, rows[1][0], cause)
        yield picture
        if whose == "either":
            yield picture.translate(_SWAP)
