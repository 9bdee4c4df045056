"""Positions with the teacher's opinion, in numbered shards that a later run picks up.

A shard's games advance together, so that their positions make a batch. The teacher is given a
komi near the one that would make each position even: its moves then go for points, and its lead is
at its most exact. Labels are the mover's, on a corner of a board of 19.
"""

from pathlib import Path
from threading import Event

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array, compiled
from kosumi.base.writing import replacing
from kosumi.engine import board
from kosumi.engine.network import marks as m
from kosumi.engine.network.ranks import TOP_DAN
from kosumi.engine.network.runtime import NEVER, Network, Outputs, black_sign
from kosumi.engine.network.weights import MOVES_AHEAD
from kosumi.engine.points import PASS
from kosumi.engine.replay import MAX_SIZE
from kosumi.learner.go.network.corpus import Corpus
from kosumi.learner.go.network.lessons import Lesson, starts

AREA = MAX_SIZE * MAX_SIZE
NO_MOVE = -2
STEPS_IN_A_NAT, OUT_OF_THE_QUESTION = 20, 255
UNLABELLED = -1.0  # As a win rate: the teacher was not asked.
LABEL = np.dtype(
    [
        ("marks", np.int16, (MAX_SIZE, MAX_SIZE)),
        ("ownership", np.int8, (MAX_SIZE, MAX_SIZE)),
        ("shortfall", np.uint8, (MAX_SIZE, MAX_SIZE)),  # Of each move's logit from the best one's.
        ("pass_shortfall", np.uint8),
        ("size", np.int8),
        ("dan", np.int8),
        ("next_moves", np.int16, MOVES_AHEAD),  # The record's: a point, AREA to pass, or NO_MOVE.
        ("komi", np.float32),
        ("win_rate", np.float32),
        ("lead", np.float32),
    ],
    align=True,
)
_KOMI_SPREADS, _GREATEST_KOMI = (3.0, 3.0, 3.0, 10.0), 70
# Some of the networks' games are sloppy throughout, and each has a few wild moves and passes.
_TEMPERATURES, _WILD_TEMPERATURE = (0.7, 0.9, 1.0, 1.0, 1.35), 3.0
_SHARE_OF_WILD_MOVES, _SHARE_OF_PASSES = 0.03, 0.002
# In a weak game both sides overlook a square of the board, which moves every so many turns.
_OVERLOOKED_SHARE_OF_A_SIDE, _TURNS_OVERLOOKED = 0.45, 40
_FAR_BEHIND = 12  # A side that trails by more plays its best, which keeps the game close.
_WEAK_OPENING, _WEAK_LENGTH = 0.2, 0.8  # In moves for each point. Labels come from between these.
_SHARE_KEPT = 0.75


def shard_path(folder: Path, shard: int) -> Path:
    return folder / f"{shard:06}.npy"


def load_labels(folder: Path) -> list[Array]:
    """The shards, mapped and not read."""
    shards = []
    for path in sorted(folder.glob("[0-9]*.npy")):
        try:
            shards.append(np.load(path, mmap_mode="r"))
            if shards[-1].dtype != LABEL:
                raise ValueError
        except (OSError, ValueError, EOFError):
            hint = "delete it to label again"
            raise error(Code.BAD_TRAINING_FILE, path, "not labels", hint) from None
    return [shard for shard in shards if len(shard)]


def label_shard(
    teacher: Network,
    student: Network | None,
    corpus: Corpus,
    lesson: Lesson,
    path: Path,
    seed: int,
    stop: Event,
) -> None:
    random = np.random.default_rng([int(path.stem), seed])
    size, area = lesson.size, lesson.size**2
    positions, fair = starts(lesson, corpus, random)
    colors, script = _script(corpus, lesson)
    games: Array = np.arange(lesson.games)
    temperatures, has_passed = random.choice(_TEMPERATURES, lesson.games), games < 0
    parts, gaps = [np.zeros(0, LABEL)], [np.zeros(0)]
    for turn in range(script.shape[1] - MOVES_AHEAD + 1 if lesson.records else area + size):
        is_wanted = (turn + int(path.stem)) % lesson.stride == 0
        turns, seen = random.integers(8, size=len(games)), None
        if lesson.records:
            moves = script[games, turn]
            _give_the_turn(positions, colors[games, turn])
        elif student and lesson.is_weak:
            seen = student.evaluate(positions, size, 0, turns, np.zeros_like(games))
            fair = black_sign(positions) * seen.lead
            is_wanted &= turn > _WEAK_OPENING * area
            if turn % _TURNS_OVERLOOKED == 0:
                overlooked = _squares(lesson.games, size, random)
            careless = np.where(overlooked[games], NEVER, seen.next_moves[:, 0])
            is_far_behind = seen.lead[:, None] < -_FAR_BEHIND
            logits = np.where(is_far_behind, 2 * seen.policy, careless)
            moves = _drawn(logits, temperatures[games], random)
        if is_wanted:
            komi = random.normal(fair, random.choice(_KOMI_SPREADS, len(games)))
            komi = np.round(2 * komi.clip(-_GREATEST_KOMI, _GREATEST_KOMI)) / 2
            opinion = teacher.evaluate(positions, size, komi, turns) if lesson.is_labelled else None
            parts.append(_labels(positions, size, komi, opinion))
            fair = komi + black_sign(positions) * parts[-1]["lead"]
            if lesson.records:
                _add_the_record(parts[-1], script[games, turn : turn + MOVES_AHEAD], size)
                sides = positions[:, board.TO_PLAY] - 1
                parts[-1]["dan"] = corpus.dans[np.array(lesson.records)[games], sides]
            elif opinion and seen:
                gaps.append(np.square(opinion.ownership - seen.ownership).sum(1))
            elif opinion:
                moves = _drawn(opinion.policy, temperatures[games], random)
        neighbours, work = board.neighbour_table(size), board.new_work(size)
        goes_on = _play(positions, neighbours, moves, work) & ~(has_passed & (moves == PASS))
        games, positions, fair, has_passed = (
            array[goes_on] for array in (games, positions, fair, moves == PASS)
        )
        if stop.is_set():
            return
        if not len(games) or (lesson.is_weak and turn > _WEAK_LENGTH * area):
            break
    labels = np.concatenate(parts, dtype=LABEL)
    if lesson.is_weak:
        labels = labels[np.argsort(-np.concatenate(gaps))[: round(_SHARE_KEPT * len(labels))]]
    with replacing(path) as partial, partial.open("wb") as file:
        np.save(file, labels)


def _squares(count: int, size: int, random: np.random.Generator) -> Array:
    """Whether each move, with the pass last, lies in each of some random squares."""
    centres, lines = random.uniform(0, size, (2, count, 1)), np.divmod(np.arange(size**2), size)
    distances = abs(np.array(lines)[:, None] + 0.5 - centres).max(0)
    return np.pad(distances < _OVERLOOKED_SHARE_OF_A_SIDE * size / 2, ((0, 0), (0, 1)))


def _script(corpus: Corpus, lesson: Lesson) -> tuple[Array, Array]:
    """The colours and the points of the records' moves, as [game, turn], and then NO_MOVE."""
    played = [corpus.played(game) for game in lesson.records]
    rows = np.full((len(played), max(map(len, played), default=0) + MOVES_AHEAD, 2), NO_MOVE)
    for row, moves in zip(rows, played, strict=True):
        row[: len(moves)] = moves
    return rows[..., 0], rows[..., 1]


def _give_the_turn(positions: Array, colors: Array) -> None:
    """Handicap stones may be written as moves in a row."""
    again = (colors != NO_MOVE) & (colors != positions[:, board.TO_PLAY])
    positions[again, board.TO_PLAY], positions[again, board.KO] = colors[again], board.NO_POINT


def _labels(positions: Array, size: int, komi: Array, opinion: Outputs | None) -> Array:
    labels = np.zeros(len(positions), LABEL)
    labels["size"], labels["dan"], labels["next_moves"] = size, TOP_DAN, NO_MOVE
    labels["komi"], labels["win_rate"] = -black_sign(positions) * komi, UNLABELLED
    labels["shortfall"], boards = OUT_OF_THE_QUESTION, {"marks": m.marks_of(positions, size)}
    if opinion:
        below = (opinion.policy.max(1, keepdims=True) - opinion.policy) * STEPS_IN_A_NAT
        shortfall = below.round().clip(max=OUT_OF_THE_QUESTION)
        boards |= {"ownership": (127 * opinion.ownership).round(), "shortfall": shortfall[:, :-1]}
        labels["pass_shortfall"], labels["lead"] = shortfall[:, -1], opinion.lead
        labels["win_rate"] = (1 + np.tanh(opinion.win / 2)) / 2
    for name, values in boards.items():
        labels[name][:, :size, :size] = values.reshape(-1, size, size)
    return labels


def _add_the_record(labels: Array, following: Array, size: int) -> None:
    points = np.where(following == PASS, AREA, following // size * MAX_SIZE + following % size)
    labels["next_moves"] = np.where(following == NO_MOVE, NO_MOVE, points)


def _drawn(logits: Array, temperatures: Array, random: np.random.Generator) -> Array:
    kind = random.random(len(temperatures))
    heat = np.where(kind < _SHARE_OF_WILD_MOVES, _WILD_TEMPERATURE, temperatures)
    moves = (logits / heat[:, None] + random.gumbel(size=logits.shape)).argmax(1)
    return np.where((moves == logits.shape[1] - 1) | (kind > 1 - _SHARE_OF_PASSES), PASS, moves)


@compiled
def _play(positions: Array, neighbours: Array, moves: Array, work: Array) -> Array:
    """Whether each move could be played."""
    is_played = np.zeros(len(positions), np.bool_)
    for n in np.flatnonzero(moves != NO_MOVE):
        color = int(np.int64(positions[n, board.TO_PLAY]))
        is_played[n] = board.play(positions[n], neighbours, color, moves[n], work) == board.LEGAL
    return is_played
