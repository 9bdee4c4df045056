"""A recorded engine log, in the layout of the published Master logs, as facts.

A row holds a pair of moves: `MoveNo` is Black's, and White's is the next.
"""

import math
from pathlib import Path

from kosumi.app.go.analysis.facts import Facts
from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.kernel.tables.reading import read_numbers

_COLUMNS = ("MoveNo", "DBSN", "DBWR", "DBTMR", "DWSN", "DWWR", "DWTMR")


def log_facts(path: Path, until: int | None, max_moves: int) -> Facts:
    logged: list[tuple[int, int, float, float]] = []
    for block in read_numbers(path, _COLUMNS, allow_blank=True):
        for (number, *cells), line in zip(block.numbers.tolist(), block.lines, strict=True):
            place = Place(str(path), line)
            if len(logged) % 2:
                raise error(
                    Code.BAD_RECORD,
                    place,
                    f"the row before this one has no cells for White's move {len(logged) + 1}",
                )
            if number != len(logged) + 1:
                raise error(
                    Code.BAD_RECORD,
                    place,
                    f"MoveNo should be {len(logged) + 1} here, not {number:g}",
                )
            logged.append((len(logged) + 1, *_signal(cells[:3], _COLUMNS[1:4], place)))
            if not all(map(math.isnan, cells[3:])):
                logged.append((len(logged) + 1, *_signal(cells[3:], _COLUMNS[4:], place)))
            if len(logged) > max_moves:
                cause = f"the log has more moves than the limit of {max_moves}"
                raise error(Code.PAST_LIMIT, place, cause, "raise the limit with --max-moves")
    if not logged:
        raise error(Code.TOO_LITTLE_DATA, path, "the log has no moves")
    if until is not None and not 1 <= until <= len(logged):
        raise error(Code.BAD_OPTION, path, f"there is no move {until}: the log has {len(logged)}")
    logged = logged[:until]
    return {
        "logged": logged,
        "move": [(m, "B" if m % 2 else "W") for m, *_ in logged],
        "win_rate": [(m, rate if m % 2 else round(1 - rate, 10)) for m, _, rate, _ in logged],
    }


def _signal(cells: list[float], names: tuple[str, ...], place: Place) -> tuple[int, float, float]:
    for name, cell in zip(names, cells, strict=True):
        if math.isnan(cell):
            raise error(Code.BAD_RECORD, place, f"{name} is empty", "is the file cut off?")
    simulations, rate, top_move_rate = cells
    if not (simulations.is_integer() and 0 <= simulations < 2**53):
        raise error(Code.BAD_RECORD, place, f"{names[0]} is {simulations:g}, not a count")
    # The third published weighting can take a top-move rate a little below zero.
    for name, cell, least in ((names[1], rate, 0), (names[2], top_move_rate, -1)):
        if not least <= cell <= 1:
            raise error(Code.BAD_RECORD, place, f"{name} is {cell:g}, not a rate from 0 to 1")
    return int(simulations), rate, top_move_rate
