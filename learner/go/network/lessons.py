"""Which games the teacher labels: the records, games that it plays itself, and weak games.

Professionals' games alone would teach nothing of blunders, lopsided games, most board sizes, or
the moves between a resignation and the count.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.points import BLACK, WHITE
from kosumi.engine.replay import MAX_SIZE
from kosumi.learner.go.network.corpus import TRAIN, Corpus

_SHARE_OF_RECORDS = 0.55
_WEAK_STRIDE, _GAMES_FOR_ONE = 3, 5  # So many weak games give as many labels as the teacher's one.
_MOST_IN_A_SHARD, _FEWEST_IN_A_SHARD, _FEWEST_SHARDS = 150_000, 500, 50
_WIDEST_STRIDE, _ANOTHER_DRAW = 15, 1 << 32
_SIZES = (19, 9, 19, 19, 13, 19, 19, 19, 11, 19, 9, 19, 19, 13, 19, 19, 15, 19, 10, 19, 17, 19, 12)
_SHARE_FROM_RECORDS, _SHARE_WITH_HANDICAP = 0.6, 0.12


class Lesson(NamedTuple):
    """One shard's worth of games, all of one size.

    With `records` every `stride`th position of those games is labelled. Without, the teacher plays
    `games` games. Weak ones are played badly by the student, the network that is trained further,
    and teach the positions in which its ownership is furthest from the teacher's.
    """

    size: int
    games: int
    records: tuple[int, ...] = ()
    stride: int = 1
    is_labelled: bool = True
    is_weak: bool = False


def plan(corpus: Corpus, split: int, labels: int, seed: int) -> list[Lesson]:
    """For about `labels` positions. The teacher plays for the training split only."""
    in_a_shard = _in_a_shard(labels)
    games = np.random.default_rng(seed).permutation(np.flatnonzero(corpus.split == split))
    counts = corpus.moves[games].astype(np.int64) + 1
    wanted = min(labels * (_SHARE_OF_RECORDS if split == TRAIN else 1), counts.sum())
    # An odd stride takes both colours' moves. Few labels teach more if they are from many games.
    stride = min(int(counts.sum() // max(wanted, 1)) | 1, _WIDEST_STRIDE)
    games = games[: np.searchsorted(counts.cumsum(), wanted * stride) + 1]
    lessons = []
    for size in np.unique(corpus.size[games])[::-1].tolist():
        some = games[corpus.size[games] == size]
        shards = -(-int(corpus.moves[some].sum()) // (stride * in_a_shard))
        for part in np.array_split(some, min(shards, len(some))):
            lessons.append(Lesson(size, len(part), tuple(part.tolist()), stride))
    if split == TRAIN:
        lessons += _own_games(int(labels - wanted), in_a_shard)
    return lessons


def plan_unlabelled(corpus: Corpus, positions: int, seed: int) -> list[Lesson]:
    """Positions that teach only the moves that followed, and so cost next to nothing."""
    lessons = plan(corpus, TRAIN, int(positions / _SHARE_OF_RECORDS), seed + _ANOTHER_DRAW)
    return [lesson._replace(is_labelled=False) for lesson in lessons if lesson.records]


def plan_weak(labels: int) -> list[Lesson]:
    return [
        Lesson(lesson.size, _GAMES_FOR_ONE * lesson.games, stride=_WEAK_STRIDE, is_weak=True)
        for lesson in _own_games(labels, _in_a_shard(labels))
    ]


def _in_a_shard(labels: int) -> int:
    return min(max(labels // _FEWEST_SHARDS, _FEWEST_IN_A_SHARD), _MOST_IN_A_SHARD)


def _own_games(labels: int, in_a_shard: int) -> Iterator[Lesson]:
    for shard in range(round(labels / in_a_shard)):
        size = _SIZES[shard % len(_SIZES)]
        usual_length = size * size * (0.7 if size == MAX_SIZE else 0.9)
        yield Lesson(size, max(round(in_a_shard / usual_length), 1))


def starts(lesson: Lesson, corpus: Corpus, random: np.random.Generator) -> tuple[Array, Array]:
    """The first position of each game, and a komi that is about fair there."""
    if lesson.records:
        positions = [corpus.positions(game, 0)[0] for game in lesson.records]
        return np.stack(positions), corpus.komi[list(lesson.records)]
    size = lesson.size
    known = np.flatnonzero((corpus.split == TRAIN) & (corpus.size == size))
    edge = 2 if size < 13 else 3
    lines = np.array([edge, size // 2, size - 1 - edge])
    stars = (size * lines[:, None] + lines).ravel()
    boards = np.tile(board.empty_position(size), (lesson.games, 1))
    komi = np.full(lesson.games, 7.0)
    for i, kind in enumerate(random.random(lesson.games)):
        if kind < _SHARE_WITH_HANDICAP:
            stones = int(random.integers(2, size // 2 + 1))
            boards[i, random.choice(stars, stones, replace=False)] = BLACK
            boards[i, board.TO_PLAY], komi[i] = WHITE, 14 * stones - 7
        elif kind < _SHARE_WITH_HANDICAP + _SHARE_FROM_RECORDS and len(known):
            game = int(random.choice(known))
            move = int(corpus.moves[game] * random.random() ** 2)
            boards[i], komi[i] = corpus.positions(game, move)[-1], corpus.komi[game]
    return boards, komi
