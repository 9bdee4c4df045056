"""KataGo's searches, as the same readings that our own search gives."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.katago import KataGo, position_query
from kosumi.engine.points import COLOR_NAMES, PASS, gtp, point_named
from kosumi.engine.search import Candidate, Reading
from kosumi.engine.thinking import Interrupted, Question, Thought, Thoughts

_LINE_LENGTH = 6
_REPORTS_IN_A_TIMEOUT = 4
_SHORTEST_REPORT, _LONGEST_REPORT = 0.01, 600.0


class KataGoSearch:
    """Starts KataGo on first use, and again after a failure."""

    def __init__(
        self, program: str, model: Path, threads: int, timeout: float, config: Path | None
    ) -> None:
        self._start = partial(KataGo, program, model, threads, timeout, config)
        self._program, self._timeout = program, timeout
        self._katago: KataGo | None = None

    def close(self) -> None:
        if self._katago:
            self._katago.close()
        self._katago = None

    def read_game(
        self,
        size: int,
        komi: float,
        positions: Array,
        played: Sequence[int],
        visits: int,
        on_position: Callable[[], object],
    ) -> list[Reading]:
        runs = _runs(size, list(positions), played)
        queries = [
            _query(size, komi, positions[start:end], played[start : end - 1])
            | self._effort(visits, math.inf)
            | {"analyzeTurns": list(range(end - start))}
            for start, end in runs
        ]
        found: dict[int, Reading] = {}
        try:
            for index, turn, is_final, thought in self._ask(queries, size, komi):
                if is_final:
                    found[runs[index][0] + turn] = thought.reading
                    on_position()
            if sorted(found) != list(range(len(positions))):
                raise error(Code.ENGINE_FAILED, self._program, "KataGo left out some positions")
        except KosumiError as problem:
            self.close()
            count = next(i for i in range(len(found) + 1) if i not in found)
            kept = [found[i] for i in range(min(count, len(positions)))]
            raise Interrupted(problem.first, kept) from None
        return [found[i] for i in range(len(positions))]

    def think(self, question: Question, visits: int, seconds: float, interval: float) -> Thoughts:
        size, komi, positions, played, allowed = question
        start, _ = _runs(size, positions, played)[-1]
        query = _query(size, komi, positions[start:], played[start:])
        query |= self._effort(visits, interval)
        moves = [gtp(point, size) for point in (*np.flatnonzero(allowed).tolist(), PASS)]
        mover = COLOR_NAMES[positions[-1][board.TO_PLAY]]
        query["allowMoves"] = [{"player": mover, "moves": moves, "untilDepth": 1}]
        if seconds != math.inf:
            query["overrideSettings"] = {"maxTime": seconds}
        with closing(self._ask([query], size, komi)) as replies:
            for _, _, is_final, thought in replies:
                if is_final or thought.reading.candidates:
                    yield thought

    def _effort(self, visits: int, interval: float) -> dict[str, Any]:
        """Reports along the way tell a long search from a hang. The root takes one visit."""
        every = min(interval, self._timeout / _REPORTS_IN_A_TIMEOUT, _LONGEST_REPORT)
        return {
            "maxVisits": max(visits, 1) + 1,
            "reportDuringSearchEvery": max(every, _SHORTEST_REPORT),
        }

    def _ask(
        self, queries: list[dict[str, Any]], size: int, komi: float
    ) -> Generator[tuple[int, int, bool, Thought], None, None]:
        if self._katago is None or self._katago.is_closed:
            self.close()
            self._katago = self._start()
        with closing(self._katago.analyse(queries)) as replies:
            for index, reply in replies:
                if "error" in reply:
                    cause = f"KataGo refused the position: {reply['error']}"
                    raise error(Code.ENGINE_FAILED, self._program, cause)
                try:
                    thought = _thought(reply, size, queries[index]["komi"] - komi)
                    turn = int(reply["turnNumber"])
                except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as why:
                    self.close()
                    cause = f"KataGo's reply cannot be understood ({type(why).__name__}: {why})"
                    raise error(Code.ENGINE_FAILED, self._program, cause) from None
                yield index, turn, not reply.get("isDuringSearch"), thought


def _runs(size: int, positions: Sequence[Array], played: Sequence[int]) -> list[tuple[int, int]]:
    """Ranges of positions with no setup stones, suicide or move out of turn between them."""
    neighbours, work = board.neighbour_table(size), board.new_work(size)
    starts = [0]
    for index in range(1, len(positions)):
        expected = positions[index - 1].copy()
        color = int(expected[board.TO_PLAY])
        verdict = board.play(expected, neighbours, color, played[index - 1], work)
        if verdict != board.LEGAL or not np.array_equal(expected, positions[index]):
            starts.append(index)
    return list(zip(starts, [*starts[1:], len(positions)], strict=True))


def _query(
    size: int, komi: float, positions: Sequence[Array] | Array, played: Sequence[int]
) -> dict[str, Any]:
    first = positions[0]
    steps = [(0, first[point], point) for point in np.flatnonzero(first[: size * size]).tolist()]
    steps += [(1, at[board.TO_PLAY], point) for at, point in zip(positions, played, strict=False)]
    query = position_query(np.array(steps, np.int16).reshape(-1, 3), size, komi)
    return query | {"initialPlayer": COLOR_NAMES[first[board.TO_PLAY]], "includeOwnership": True}


def _thought(reply: dict[str, Any], size: int, extra_komi: float) -> Thought:
    """`extra_komi` is what was added to make a komi that KataGo accepts."""

    def outlook(info: dict[str, Any]) -> tuple[float, float]:
        rate, lead = float(info["winrate"]), float(info["scoreLead"])
        if not (-1e-6 <= rate <= 1 + 1e-6 and math.isfinite(lead)):
            raise ValueError(f"a win rate of {rate} and a lead of {lead}")
        return min(max(rate, 0), 1), lead + extra_komi

    def point(name: str) -> int:
        if (found := point_named(name, size)) is None:
            raise ValueError(f"{name} is not on the board")
        return found

    def visits(move: dict[str, Any]) -> int:
        """KataGo's `visits` also counts those that came by a transposition."""
        return int(move.get("edgeVisits", move["visits"]))

    moves = sorted(reply["moveInfos"], key=lambda move: (-visits(move), move.get("order", 0)))
    candidates = [
        Candidate(
            point(move["move"]),
            visits(move),
            *outlook(move),
            [point(name) for name in move.get("pv", [])[1 : 1 + _LINE_LENGTH]],
        )
        for move in moves
        if visits(move)
    ]
    ownership = np.array(reply["ownership"], np.float64).reshape(size * size)
    reading = Reading(*outlook(reply["rootInfo"]), np.nan_to_num(ownership), candidates)
    priors = {point(move["move"]): float(move.get("prior", 0)) for move in moves}
    return Thought(reading, int(reply["rootInfo"]["visits"]), priors)
