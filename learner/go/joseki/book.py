"""The opening book: stored games give the options, and `rulesets/book` chooses among them."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.points import BLACK, PASS, from_gtp, gtp
from kosumi.kernel import Result
from kosumi.kernel.inspect.contracts import Contract
from kosumi.ontology.games.store.boards import Boards, stored_boards
from kosumi.ontology.games.store.patterns import Move, stones_after
from kosumi.ontology.games.store.search import Pattern, search_boards
from kosumi.ontology.games.store.store import Store

_RELATIONS = {
    "option": "number symbol number number",
    **dict.fromkeys(("forbidden", "played", "choice", "forbid"), "number symbol"),
    "lost": "",
    "stability": "number symbol float",
}


class Option(NamedTuple):
    """`position` is a hash of where the move leads, the same under every symmetry."""

    games: int
    wins: int
    position: bytes
    is_forbidden: bool


class Turn(NamedTuple):
    number: int
    options: dict[str, Option]


class Book:
    """One player's book through a series of games. What a loss forbids is kept in the store."""

    def __init__(
        self, db: str | os.PathLike[str], rules: Path | None = None, series: str = "default"
    ) -> None:
        self._db, self._series = db, series
        Store(db).close()
        self._program = Contract("book", _RELATIONS).load(rules)
        self._boards: dict[int, list[Boards]] = {}
        self._played: list[tuple[Turn, str]] = []

    def choose(self, size: int, moves: Sequence[Move], color: int) -> int | None:
        """The book's move after these, or None. It is remembered as played, until `finish`."""
        turn = self._turn(size, moves, color)
        self._played = [one for one in self._played if one[0].number < turn.number]  # An undo.
        for _, point in self._run([turn])["choice"]:
            if point in turn.options:
                self._played.append((turn, str(point)))
                return from_gtp(str(point), size)
        return None

    def follow(self, size: int, moves: Sequence[Move], color: int) -> None:
        """Take a game that was played elsewhere: `color`'s moves, for as long as they are known."""
        self._played = []
        for number, (whose, _) in enumerate(moves):
            if whose == color:
                turn = self._turn(size, moves[:number], color)
                reached = _position(stones_after(moves[: number + 1], size), size, color)
                same = [name for name, one in turn.options.items() if one.position == reached]
                if not same:
                    return
                self._played.append((turn, same[0]))

    def finish(self, won: bool | None) -> list[tuple[int, str]]:
        """End the game. Returns the number and point of each move that a loss has forbidden."""
        played, self._played = self._played, []
        moves, lost = [(turn.number, point) for turn, point in played], [()] * (won is False)
        result = self._run([turn for turn, _ in played], played=moves, lost=lost)
        given_up = [(t, point) for t, point in played if (t.number, point) in result["forbid"]]
        if given_up:
            with Store(self._db, create=True) as store, store.transaction():
                rows = [(self._series, turn.options[point].position) for turn, point in given_up]
                store.connection.executemany("INSERT OR IGNORE INTO forbidden VALUES (?, ?)", rows)
        return [(turn.number, point) for turn, point in given_up]

    def forget(self) -> None:
        """Start the series afresh."""
        with Store(self._db, create=True) as store:
            store.connection.execute("DELETE FROM forbidden WHERE series = ?", (self._series,))

    def consult(self, size: int, moves: Sequence[Move], color: int) -> dict[str, Any]:
        """What `games book --json` prints."""
        turn = self._turn(size, moves, color)
        result = self._run([turn])
        stability = {point: round(float(ratio), 3) for _, point, ratio in result["stability"]}
        options = [
            {"point": point, "games": one.games, "wins": one.wins}
            | {"stability": stability.get(point), "forbidden": one.is_forbidden}
            for point, one in sorted(turn.options.items(), key=lambda item: -item[1].wins)
        ]
        return {"choice": next((point for _, point in result["choice"]), None), "options": options}

    def _turn(self, size: int, moves: Sequence[Move], color: int) -> Turn:
        with Store(self._db) as store:
            if size not in self._boards:
                self._boards[size] = list(stored_boards(store, size, "winner"))
            query = "SELECT position FROM forbidden WHERE series = ?"
            forbidden = {row[0] for row in store.connection.execute(query, (self._series,))}
        stones = stones_after(moves, size)
        # The colours are not swapped, since komi is White's.
        found = search_boards(self._boards[size], Pattern(size, stones, color, swap_colors=False))
        earlier = stones_after(moves[:-1], size)
        options = {}
        for move in found.continuations():
            after = stones_after([*moves, (color, move.point)], size)
            # The stored game may have come here by a way on which no ko was just taken.
            if move.point != PASS and (after != earlier).any() and after[move.point] == color:
                wins = move.black_wins if color == BLACK else move.white_wins
                position = _position(after, size, color)
                option = Option(move.games, wins, position, position in forbidden)
                options[gtp(move.point, size)] = option
        return Turn(len(moves) + 1, options)

    def _run(self, turns: list[Turn], **facts: list[Any]) -> Result:
        listed = [(t.number, point, one) for t in turns for point, one in t.options.items()]
        facts["option"] = [(m, point, one.games, one.wins) for m, point, one in listed]
        facts["forbidden"] = [(m, point) for m, point, one in listed if one.is_forbidden]
        return self._program.run(facts)


def _position(stones: Array, size: int, mover: int) -> bytes:
    least = min(bytes(turned.tolist()) for turned in stones[board.symmetry_table(size)])
    return hashlib.sha256(least + bytes([mover])).digest()[:16]
