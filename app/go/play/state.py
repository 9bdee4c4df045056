"""A game in progress: legal moves, undo, and the count."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain, takewhile
from typing import Self

import numpy as np
from sgfmill.sgf import Sgf_game

from kosumi.base.jit import Array
from kosumi.engine import board, game_rules
from kosumi.engine.game_rules import CHINESE, POSITIONAL, SITUATIONAL, GameRules
from kosumi.engine.limits import MAX_MOVES
from kosumi.engine.points import BLACK, COLOR_NAMES, EMPTY, PASS, WHITE, sgf
from kosumi.engine.records.game import Game, set_up
from kosumi.engine.replay import BROKEN_RULES, replay
from kosumi.engine.thinking import Question

_REPEATS = "it repeats an earlier position"


class IllegalMove(ValueError):
    """The message says why."""


def other(color: int) -> int:
    return BLACK + WHITE - color


def fixed_handicap(size: int, count: int) -> list[int]:
    """The points that GTP prescribes, or none if it has no such handicap for the size."""
    most = 0 if size < 7 else 4 if size == 7 or size % 2 == 0 else 9
    return game_rules.star_points(size, count) if 2 <= count <= most else []


def free_handicap(size: int, count: int) -> list[int]:
    """The fixed points as far as they go, and then each stone as far from the rest as can be."""
    if not 2 <= count < size * size:
        return []
    fixed = (fixed_handicap(size, most) for most in range(min(count, 9), 1, -1))
    points = next(filter(None, fixed), [size * size // 2])
    rows, columns = np.divmod(np.arange(size * size), size)
    from_edge = np.minimum.reduce([rows, columns, size - 1 - rows, size - 1 - columns])
    while len(points) < count:
        apart = np.hypot(rows[:, None] - rows[points], columns[:, None] - columns[points])
        points.append(int(np.argmax(apart.min(axis=1) * (np.minimum(from_edge, 2) + 1) ** 2)))
    return points


class GameState:
    """positions[m] is the board after m moves. Either colour may move at any time, as in GTP."""

    def __init__(self, size: int = 19, komi: float = 7.5, rules: GameRules = CHINESE) -> None:
        self.size, self.komi, self.rules = size, komi, rules
        self._setup: list[tuple[bool, int, int]] = []  # The steps before the first move.
        self.positions = [board.empty_position(size)]
        self.moves: list[tuple[int, int]] = []
        self._neighbours, self._work = board.neighbour_table(size), board.new_work(size)

    @classmethod
    def from_game(cls, game: Game, until: int | None = None) -> Self:
        """The game after `until` moves, or all. A record may break superko. Raises KosumiError."""
        moves, state = game.moves[:until], cls(game.size, game.komi, game.rules)
        state.positions = list(replay(game, len(moves), least_size=2))
        state.moves = [(move.color, move.point) for move in moves]
        state._setup = [step[:3] for step in takewhile(lambda step: not step.is_move, game.steps)]
        return state

    @property
    def position(self) -> Array:
        return self.positions[-1]

    @property
    def stones(self) -> Array:
        return self.position[: self.size**2]

    @property
    def to_play(self) -> int:
        return int(self.position[board.TO_PLAY])

    @property
    def is_over(self) -> bool:
        return [point for _, point in self.moves[-2:]] == [PASS, PASS]

    @property
    def is_from_an_empty_board(self) -> bool:
        """Whether the moves alone, with no setup stones, lead to the position."""
        position = board.empty_position(self.size)
        for color, point in self.moves:
            board.play(position, self._neighbours, color, point, self._work)
        return self._picture(position) == self._picture(self.position)

    @property
    def handicap(self) -> int:
        moves = ((True, *move) for move in self.moves)
        return game_rules.handicap_stones(chain(self._setup, moves))

    @property
    def area_komi(self) -> float:
        """The komi at which a count by area gives this game's result, as nearly as any does."""
        return self.rules.area_komi(self.komi, self.handicap)

    @property
    def captures(self) -> dict[int, int]:
        """How many stones each colour has taken."""
        taken = {BLACK: 0, WHITE: 0}
        for before, (color, point) in zip(self.positions, self.moves, strict=False):
            after, _ = self._after(before, color, point)
            was, now = before[: self.size**2], after[: self.size**2]
            taken[color] += int(((was == other(color)) & (now == EMPTY)).sum())
            if point != PASS and now[point] == EMPTY:  # A suicide.
                taken[other(color)] += 1 + int(((was == color) & (now == EMPTY)).sum())
        return taken

    def place_handicap(self, points: Sequence[int]) -> None:
        """Start the game anew with these black stones, and White to play."""
        start = board.empty_position(self.size, WHITE)
        start[list(points)] = BLACK
        self.positions, self.moves = [start], []
        self._setup = [(False, BLACK, point) for point in points]

    def play(self, color: int, point: int) -> None:
        if len(self.moves) >= MAX_MOVES:
            raise IllegalMove(f"the game has reached the limit of {MAX_MOVES} moves")
        if not PASS <= point < self.size**2:
            raise IllegalMove("the point is not on the board")
        after, verdict = self._after(self.position, color, point)
        was_played = after[board.MOVE] > self.position[board.MOVE]
        if verdict != board.LEGAL and not (was_played and self.rules.allows_suicide):
            raise IllegalMove(BROKEN_RULES[verdict])
        if point != PASS and self._picture(after) in self._barred(color):
            raise IllegalMove(_REPEATS)
        self.positions.append(after)
        self.moves.append((color, point))

    def undo(self) -> None:
        if not self.moves:
            raise IllegalMove("there is no move to take back")
        self.positions.pop()
        self.moves.pop()

    def allowed(self, color: int) -> Array:
        """For each point, whether an engine may play there: whatever the rules allow, it neither
        commits suicide nor repeats a position."""
        seen = set(map(self._picture, self.positions))
        allowed = np.zeros(self.size**2, np.bool_)
        for point in np.flatnonzero(self.stones == EMPTY).tolist():
            after, verdict = self._after(self.position, color, point)
            allowed[point] = verdict == board.LEGAL and self._picture(after) not in seen
        return allowed

    def is_safe(self, color: int, point: int) -> bool:
        """Whether a stone could go there and not be in atari."""
        after, verdict = self._after(self.position, color, point)
        return verdict == board.LEGAL and self._labels(after)[1][point] > 1

    def strings(self) -> list[list[int]]:
        names = self._labels(self.position)[0]
        return [np.flatnonzero(names == name).tolist() for name in np.unique(names[names >= 0])]

    def seki(self, dead: Collection[int] = ()) -> list[int]:
        """The living stones with a shared liberty that neither side dares to fill."""
        neutral = np.flatnonzero((self.owners(dead) == EMPTY) & (self.stones == EMPTY)).tolist()
        shared = [p for p in neutral if not self.is_safe(BLACK, p) and not self.is_safe(WHITE, p)]
        beside = set(self._neighbours[shared].ravel().tolist()) - set(dead)
        return [point for string in self.strings() if beside & set(string) for point in string]

    def question(self, color: int | None = None) -> Question:
        """What an engine needs to search for `color`, by default the player whose turn it is."""
        color, last = color or self.to_play, self.position.copy()
        if color != self.to_play:
            last[board.TO_PLAY], last[board.KO] = color, board.NO_POINT
        positions, played = [*self.positions[:-1], last], [point for _, point in self.moves]
        return Question(self.size, self.area_komi, positions, played, self.allowed(color))

    def owners(self, dead: Collection[int] = ()) -> Array:
        """Each point's colour once the dead are removed: EMPTY where both colours reach it."""
        owners = self.stones.copy()
        owners[list(dead)] = EMPTY
        reach = {c: board.spread(owners == c, owners == EMPTY, self.size) for c in (BLACK, WHITE)}
        for color in (BLACK, WHITE):
            owners[reach[color] & ~reach[other(color)]] = color
        return owners

    def score(self, dead: Collection[int] = ()) -> float:
        """Black's lead."""
        owners = self.owners(dead)
        if not self.rules.by_area:
            is_vacant, in_seki = self.stones == EMPTY, np.isin(range(self.size**2), self.seki(dead))
            owners[board.spread(in_seki, is_vacant, self.size) & is_vacant] = EMPTY
        lead = int((owners == BLACK).sum() - (owners == WHITE).sum())
        if self.rules.by_area:
            return lead - self.area_komi
        # A living stone is no territory, and a dead one is a prisoner.
        on_board = int((self.stones == BLACK).sum() - (self.stones == WHITE).sum())
        taken = self.captures
        return lead - on_board + taken[BLACK] - taken[WHITE] - self.komi

    def result(self, dead: Collection[int] = ()) -> str:
        lead = self.score(dead)
        return f"{'B' if lead > 0 else 'W'}+{abs(lead):g}" if lead else "0"

    def sgf(self, header: Mapping[str, str] | None = None) -> bytes:
        """The record, with the header's text properties, such as PB and RE."""
        record = Sgf_game(self.size)
        root, points = record.get_root(), self.size**2
        root.set("KM", self.komi)
        root.set("RU", self.rules.name)
        if self.handicap:
            root.set("HA", self.handicap)
        for name, text in (header or {}).items():
            root.set(name, text.encode(errors="replace").decode())
        expected = board.empty_position(self.size)
        for position, move in zip(self.positions, [*self.moves, None], strict=True):
            changed = np.flatnonzero(position[:points] != expected[:points]).tolist()
            if changed:
                node = record.extend_main_sequence() if position[board.MOVE] else root
                set_up(node, position, self.size, changed)
            if move:
                color, point = move
                value = sgf(point, self.size).encode()
                record.extend_main_sequence().set_raw(COLOR_NAMES[color], value)
                expected, _ = self._after(position, color, point)
        return bytes(record.serialise())

    def _barred(self, mover: int) -> set[bytes]:
        """The positions that superko forbids this colour to bring back."""
        return {
            self._picture(position)
            for position in self.positions
            if self.rules.ko == POSITIONAL
            or (self.rules.ko == SITUATIONAL and position[board.TO_PLAY] != mover)
        }

    def _after(self, position: Array, color: int, point: int) -> tuple[Array, int]:
        after = position.copy()
        return after, board.play(after, self._neighbours, color, point, self._work)

    def _labels(self, position: Array) -> Array:
        labels = np.empty((2, self.size**2), np.int16)
        board.label_strings(position, self._neighbours, labels[0], labels[1], self._work)
        return labels

    def _picture(self, position: Array) -> bytes:
        return position[: self.size**2].tobytes()
