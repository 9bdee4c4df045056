"""Positions with the teacher's opinion, in numbered shards that a later run picks up.

A shard's games advance together, so that their positions make a batch. The teacher is given a
komi near the one that would make each position even: its moves then go for points, and its lead is
at its most exact. Labels are the mover's, on a corner of a board of 19.
"""

from pathlib import Path
from threading import Event

import numpy as np
import torch
from torch import Tensor

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import replacing
from kosumi.base.jit import Array, compiled
from kosumi.engine import board
from kosumi.engine.network import marks as m
from kosumi.engine.network.ranks import TOP_DAN
from kosumi.engine.network.runtime import NEVER, black_sign
from kosumi.engine.network.weights import MOVES_AHEAD
from kosumi.engine.points import PASS
from kosumi.engine.replay import MAX_SIZE
from kosumi.learner.go.network.corpus import Corpus
from kosumi.learner.go.network.lessons import Lesson, starts
from kosumi.learner.go.network.teacher import Opinion, Teacher
from kosumi.learner.go.network.teacher_inputs import HISTORY, NO_MOVE, board_numbers, describe

AREA = MAX_SIZE * MAX_SIZE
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
# Some of the teacher's games are sloppy throughout, and each has a few wild moves and passes.
_TEMPERATURES, _WILD_TEMPERATURE = (0.7, 0.9, 1.0, 1.0, 1.35), 3.0
_SHARE_OF_WILD_MOVES, _SHARE_OF_PASSES = 0.03, 0.002
_BATCH_STEP, _CPU_BATCH = 256, 16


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
            raise error(
                Code.BAD_TRAINING_FILE, path, "not labels", "delete it to label again"
            ) from None
    return [shard for shard in shards if len(shard)]


def label_shard(
    teacher: Teacher, corpus: Corpus, lesson: Lesson, path: Path, seed: int, stop: Event
) -> None:
    random = np.random.default_rng([int(path.stem), seed])
    size, area = lesson.size, lesson.size**2
    positions, fair = starts(lesson, corpus, random)
    colors, script = _script(corpus, lesson)
    games: Array = np.arange(lesson.games)
    recent = np.full((lesson.games, HISTORY), NO_MOVE)
    flags: Array = np.zeros((lesson.games, area), np.int32)
    temperatures, parts = random.choice(_TEMPERATURES, lesson.games), []
    lots = torch.Generator(teacher.device).manual_seed(int(random.integers(2**31)))
    for turn in range(script.shape[1] - MOVES_AHEAD + 1 if lesson.records else area + size):
        if lesson.records:
            moves = script[games, turn]
            _give_the_turn(positions, colors[games, turn])
        is_wanted = (turn + int(path.stem)) % lesson.stride == 0
        if is_wanted or lesson.asks_the_teacher:  # It is shown the ladders of earlier positions.
            marks = describe(positions, size, recent, flags)
        if is_wanted:
            spread = random.choice(_KOMI_SPREADS, len(games))
            komi = (
                np.round(2 * random.normal(fair, spread)).clip(
                    -2 * _GREATEST_KOMI, 2 * _GREATEST_KOMI
                )
                / 2
            )
            received = -black_sign(positions) * komi
            opinion = (
                _ask(teacher, flags, marks, received, size)
                if lesson.asks_the_teacher
                else _no_opinion(len(marks), area)
            )
            parts.append(_labels(marks, received, opinion, size))
            fair = komi + black_sign(positions) * parts[-1]["lead"]
            if lesson.records:
                _add_the_record(parts[-1], script[games, turn : turn + MOVES_AHEAD], size)
                sides = positions[:, board.TO_PLAY] - 1
                parts[-1]["dan"] = corpus.dans[np.array(lesson.records)[games], sides]
            else:
                moves = _drawn(opinion.logits, temperatures[games], random, lots)
        goes_on = _play(positions, board.neighbour_table(size), moves, recent, board.new_work(size))
        games, positions, fair, recent, flags = (
            array[goes_on] for array in (games, positions, fair, recent, flags)
        )
        if stop.is_set():
            return
        if not len(games):
            break
    with replacing(path) as partial, partial.open("wb") as file:
        shape = (sum(map(len, parts)),)
        header = {"descr": np.lib.format.dtype_to_descr(LABEL), "fortran_order": False}
        np.lib.format.write_array_header_1_0(file, header | {"shape": shape})
        for part in parts:
            file.write(part.view(np.uint8).data)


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


def _ask(teacher: Teacher, flags: Array, marks: Array, received: Array, size: int) -> Opinion:
    count, is_cpu = len(flags), teacher.device == "cpu"
    boards, numbers = flags.reshape(-1, size, size), board_numbers(received, size)
    # cuDNN plans anew for each size of batch. A processor wants batches that fit its cache.
    rows = np.arange(count if is_cpu else count + -count % _BATCH_STEP) % count
    batches = np.split(rows, range(_CPU_BATCH, count, _CPU_BATCH) if is_cpu else 1)
    answers = zip(*(teacher(boards[batch], numbers[batch]) for batch in batches), strict=True)
    opinion = Opinion(*(torch.cat(parts)[:count] for parts in answers))
    kinds = torch.from_numpy(marks).to(teacher.device) & (m.KIND | m.ILLEGAL)
    opinion.logits[:, :-1].masked_fill_(kinds != m.VACANT, NEVER)
    return opinion


def _no_opinion(count: int, area: int) -> Opinion:
    return Opinion(
        logits=torch.zeros(count, area + 1),
        ownership=torch.zeros(count, area),
        win_rate=torch.full((count,), UNLABELLED),
        lead=torch.zeros(count),
    )


def _labels(marks: Array, received: Array, opinion: Opinion, size: int) -> Array:
    below = (opinion.logits.amax(1, keepdim=True) - opinion.logits) * STEPS_IN_A_NAT
    shortfall, ownership, win_rate, lead = (
        values.cpu().numpy()
        for values in (
            below.round().clamp(max=OUT_OF_THE_QUESTION).to(torch.uint8),
            (127 * opinion.ownership).round().to(torch.int8),
            opinion.win_rate,
            opinion.lead,
        )
    )
    labels = np.zeros(len(marks), LABEL)
    labels["shortfall"], labels["pass_shortfall"] = OUT_OF_THE_QUESTION, shortfall[:, -1]
    boards = {"marks": marks, "ownership": ownership, "shortfall": shortfall[:, :-1]}
    for name, values in boards.items():
        labels[name][:, :size, :size] = values.reshape(-1, size, size)
    labels["size"], labels["dan"], labels["next_moves"] = size, TOP_DAN, NO_MOVE
    labels["komi"], labels["win_rate"], labels["lead"] = received, win_rate, lead
    return labels


def _add_the_record(labels: Array, following: Array, size: int) -> None:
    points = np.where(following == PASS, AREA, following // size * MAX_SIZE + following % size)
    labels["next_moves"] = np.where(following == NO_MOVE, NO_MOVE, points)


def _drawn(
    logits: Tensor, temperatures: Array, random: np.random.Generator, lots: torch.Generator
) -> Array:
    kind = random.random(len(temperatures))
    heat = np.where(kind < _SHARE_OF_WILD_MOVES, _WILD_TEMPERATURE, temperatures)
    shares = (logits / torch.from_numpy(heat).to(logits)[:, None]).softmax(1)
    moves = torch.multinomial(shares, 1, generator=lots)[:, 0].cpu().numpy()
    return np.where((moves == logits.shape[1] - 1) | (kind > 1 - _SHARE_OF_PASSES), PASS, moves)


@compiled
def _play(positions: Array, neighbours: Array, moves: Array, recent: Array, work: Array) -> Array:
    """Whether each game goes on."""
    goes_on = np.zeros(len(positions), np.bool_)
    for n in range(len(positions)):
        move, color = moves[n], np.int64(positions[n, board.TO_PLAY])
        if move != NO_MOVE and not (move == PASS and recent[n, 0] == PASS):
            goes_on[n] = board.play(positions[n], neighbours, int(color), move, work) == board.LEGAL
        for age in range(HISTORY - 1, 0, -1):
            recent[n, age] = recent[n, age - 1]
        recent[n, 0] = move
    return goes_on
