"""The games that the network learns from: read, cleaned of repeats, and split.

Two records are copies of one game if, under some symmetry, they share most of their first moves
in any order. That catches copies that were cut short, rotated or recorded with moves transposed.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.base.jit import Array
from kosumi.base.writing import replacing
from kosumi.engine import board
from kosumi.engine.network.ranks import dans
from kosumi.engine.points import PASS
from kosumi.engine.records.archives import find_records
from kosumi.engine.records.game import Game, parse_games
from kosumi.engine.replay import MAX_SIZE, play_steps, replay, step_array

TRAIN, VALIDATION, TEST, HELD_OUT = range(4)
SPLIT_NAMES = ("train", "validation", "test", "held out")
_PERCENT_VALIDATION, _PERCENT_TEST = 1, 2
_MIN_MOVES = 20
_OPENING_MOVES = 60
_SHARED_IN_A_COPY = 0.8


@dataclass(frozen=True)
class Corpus:
    """Game i is steps[start[i]:start[i + 1]], as `engine.replay.step_array` gives them."""

    name: Array
    size: Array
    komi: Array
    dans: Array
    moves: Array
    split: Array
    start: Array
    steps: Array

    def game_steps(self, game: int) -> Array:
        return self.steps[self.start[game] : self.start[game + 1]]

    def played(self, game: int) -> Array:
        """Rows of (colour, point)."""
        steps = self.game_steps(game)
        played: Array = steps[steps[:, 0] == 1, 1:]
        return played

    def positions(self, game: int, until: int) -> Array:
        size = int(self.size[game])
        positions = np.tile(board.empty_position(size), (until + 1, 1))
        neighbours, work = board.neighbour_table(size), board.new_work(size)
        play_steps(self.game_steps(game), neighbours, False, positions, work)
        return positions

    def save(self, path: Path) -> None:
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "Corpus":
        try:
            with np.load(path) as arrays:
                return cls(**arrays)
        except (OSError, ValueError, TypeError, EOFError, BadZipFile):
            hint = "delete it to gather the games again"
            raise error(Code.BAD_TRAINING_FILE, path, "not a corpus of games", hint) from None


def records(path: Path) -> Iterator[tuple[str, bytes]]:
    """The bytes of each record in a folder or an archive, by its name there, or of the file."""
    for found in find_records([path]):
        if isinstance(found, KosumiError):
            raise found
        is_whole = found.name == str(path)
        yield path.name if is_whole else found.name.removeprefix(f"{path}/"), found.data


def build_corpus(
    sources: Iterable[tuple[str, bytes]], hold_out: Iterable[tuple[str, bytes]]
) -> tuple[Corpus, int]:
    """The usable games, each once, and the number of records that were left out."""
    games: dict[bytes, tuple[str, int, float, int, int, Array, tuple[int, int]]] = {}
    seen = 0
    for name, data in sources:
        seen += 1
        for game in _legal_games(name, data):
            steps, moves = step_array(game), len(game.moves)
            key = _fingerprint(steps, game.size)
            if key not in games or games[key][3] < moves:
                size, komi = game.size, game.area_komi
                games[key] = (name, size, komi, moves, _split_of(key), steps, dans(game))
    if not games:
        cause = f"no legal game of at least {_MIN_MOVES} moves was found"
        raise error(Code.TOO_LITTLE_DATA, "the corpus", cause)
    names, sizes, komis, move_counts, splits, all_steps, ranks = zip(*games.values(), strict=True)
    openings = np.stack([_opening(s, n, 0) for s, n in zip(all_steps, sizes, strict=True)])
    split = np.array(splits, np.int8)
    for protected in (TEST, VALIDATION):
        others = [(all_steps[i], sizes[i]) for i in np.flatnonzero(split == protected)]
        split[_copies(openings, others) & (split < protected)] = HELD_OUT
    held = [game for name, data in hold_out for game in parse_games(data, name)]
    split[_copies(openings, [(step_array(game), game.size) for game in held])] = HELD_OUT
    corpus = Corpus(
        name=np.array(names),
        size=np.array(sizes, np.int8),
        komi=np.array(komis, np.float32),
        dans=np.array(ranks, np.int8),
        moves=np.array(move_counts, np.int16),
        split=split,
        start=np.cumsum([0, *map(len, all_steps)]),
        steps=np.concatenate(all_steps),
    )
    return corpus, seen - len(games)


def _legal_games(name: str, data: bytes) -> list[Game]:
    try:
        games = [game for game in parse_games(data, name) if len(game.moves) >= _MIN_MOVES]
        for game in games:
            replay(game)
    except KosumiError:
        return []
    return games


def _opening(steps: Array, size: int, symmetry: int) -> Array:
    """Which (colour, point) pairs the first moves played."""
    first = steps[steps[:, 2] != PASS][:_OPENING_MOVES]
    played = np.zeros((2, MAX_SIZE * MAX_SIZE), np.bool_)
    played[first[:, 1] - 1, board.symmetry_table(size)[symmetry][first[:, 2]]] = True
    return played.ravel()


def _fingerprint(steps: Array, size: int) -> bytes:
    least = min(_opening(steps, size, symmetry).tobytes() for symmetry in range(8))
    return hashlib.sha256(bytes([size]) + least).digest()


def _split_of(fingerprint: bytes) -> int:
    percentile = int.from_bytes(fingerprint[:8]) % 100
    if percentile < _PERCENT_TEST:
        return TEST
    return VALIDATION if percentile < _PERCENT_TEST + _PERCENT_VALIDATION else TRAIN


def _copies(openings: Array, others: list[tuple[Array, int]]) -> Array:
    """Which rows of `openings` are copies of one of the other games."""
    found = np.zeros(len(openings), np.bool_)
    if not others:
        return found
    targets = np.array([_opening(s, n, turn) for s, n in others for turn in range(8)], np.float32)
    for start in range(0, len(openings), 2048):
        block = openings[start : start + 2048].astype(np.float32)
        shorter = np.minimum(block.sum(axis=1)[:, None], targets.sum(axis=1))
        found[start : start + 2048] = (block @ targets.T >= _SHARED_IN_A_COPY * shorter).any(axis=1)
    return found
