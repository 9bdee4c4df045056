"""Positions labelled by the teacher, in numbered shards that a later run picks up.

A label is the teacher's ownership, lead, win rate and best moves for one position. Most are
positions from the games. Some take a *detour*, a random move or two at the end, because the search
and amateurs' games bring the network moves that no professional would play.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.engine import board
from kosumi.engine.jit import Array
from kosumi.engine.katago import KataGo, position_query
from kosumi.engine.points import PASS
from kosumi.engine.replay import MAX_SIZE
from kosumi.learner.network.arrays import save_arrays
from kosumi.learner.network.corpus import Corpus

SHARD = 500
NO_MOVE = -2
# A label also teaches the value of this many positions up to it. Between professionals the
# outlook a few moves on is a fair estimate of the outlook now, and a label costs more time than
# training on several positions.
WINDOW = 10
_SHARE_OF_DETOURS = 0.15
_SHARE_OF_SMALL_BOARDS = 0.06
_TEACHER_MOVES = 24

LABEL = np.dtype(
    [
        ("game", np.int32),
        ("move", np.int16),
        ("detour", np.int16, 2),
        ("win_rate", np.float32),
        ("lead", np.float32),
        ("ownership", np.int8, MAX_SIZE * MAX_SIZE),
        ("best", np.int16, _TEACHER_MOVES),
        ("best_share", np.float16, _TEACHER_MOVES),
    ]
)


def missing_shards(folder: Path, count: int) -> list[int]:
    """The shards still to be made for about `count` labels."""
    return [n for n in range(-(-count // SHARD)) if not _shard_path(folder, n).exists()]


def load_labels(folder: Path) -> Array:
    shards = [np.load(path)["labels"] for path in sorted(folder.glob("*.npz"))]
    return np.concatenate([np.zeros(0, LABEL), *shards])


def label_shard(
    teacher: KataGo, corpus: Corpus, split: int, folder: Path, shard: int, count: int, seed: int
) -> None:
    """Label and save one shard. Its positions depend on the shard's number and the seed alone."""
    random = np.random.default_rng([split, shard, seed])
    labels = np.zeros(count, LABEL)
    queries = []
    for label, game in zip(labels, _games(corpus, split, shard, random), strict=False):
        moves, size = int(corpus.moves[game]), int(corpus.size[game])
        move = min(int(random.integers(1, moves + WINDOW)), moves)
        steps = corpus.game_steps(game)
        steps = steps[np.cumsum(steps[:, 0]) <= move]
        label["game"], label["move"], label["detour"] = game, move, NO_MOVE
        if random.random() < _SHARE_OF_DETOURS:
            detour = _detour(corpus.positions(game, move)[-1], size, int(steps[-1, 2]), random)
            label["detour"][: len(detour)] = detour[:, 2]
            steps = np.concatenate([steps, detour])
        query = position_query(steps, size, float(corpus.komi[game]))
        queries.append(query | {"maxVisits": 1, "includeOwnership": True, "includePolicy": True})
    answered = np.zeros(count, np.bool_)
    for index, reply in teacher.analyse(queries):
        if "error" not in reply:
            _record(labels[index], reply)
            answered[index] = True
    save_arrays(_shard_path(folder, shard), {"labels": labels[answered]})


def _shard_path(folder: Path, shard: int) -> Path:
    return folder / f"{shard:06}.npz"


def _games(corpus: Corpus, split: int, shard: int, random: np.random.Generator) -> Iterator[int]:
    """Every game in turn, so that labels spread evenly, with extra turns for small boards."""
    games = np.random.default_rng(split).permutation(np.flatnonzero(corpus.split == split))
    small = games[corpus.size[games] < MAX_SIZE]
    for turn in range(shard * SHARD, (shard + 1) * SHARD):
        if len(small) and random.random() < _SHARE_OF_SMALL_BOARDS:
            yield int(random.choice(small))
        else:
            yield int(games[turn % len(games)])


def _detour(position: Array, size: int, last: int, random: np.random.Generator) -> Array:
    """One or two legal steps: a pass, a point near the last move, or any point."""
    neighbours, work = board.neighbour_table(size), board.new_work(size)
    rows, columns = np.divmod(np.arange(size * size), size)
    steps: list[tuple[int, int, int]] = []
    for _ in range(int(random.integers(1, 3))):
        color, kind = int(position[board.TO_PLAY]), random.random()
        near = abs(rows - last // size) + abs(columns - last % size) <= 3
        choices = np.flatnonzero((position[: size * size] == 0) & (near | (kind < 0.4)))
        point = PASS if (kind > 0.95 and not steps) or not len(choices) else random.choice(choices)
        if board.play(position, neighbours, color, int(point), work) != board.LEGAL:
            break
        steps.append((1, color, point))
    return np.array(steps, np.int16).reshape(-1, 3)


def _record(label: Any, reply: dict[str, Any]) -> None:
    label["win_rate"], label["lead"] = reply["rootInfo"]["winrate"], reply["rootInfo"]["scoreLead"]
    label["ownership"][: len(reply["ownership"])] = np.rint(np.array(reply["ownership"]) * 127)
    policy = np.maximum(reply["policy"], 0)
    label["best"] = best = np.argsort(-policy)[:_TEACHER_MOVES]
    label["best_share"] = policy[best] / policy[best].sum()
