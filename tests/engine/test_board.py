"""The board against sgfmill's, and the planes and geometry on a position drawn by hand."""

import math
import random

import numpy as np
import pytest
from sgfmill import boards

from kosumi.engine import board
from kosumi.engine.geometry import geometry
from kosumi.engine.network import marks, planes
from kosumi.engine.records.game import parse_games
from kosumi.engine.replay import replay


@pytest.mark.parametrize(("size", "seed"), [(9, 0), (9, 1), (13, 2), (19, 3)])
def test_random_play_agrees_with_sgfmill(size, seed):
    choose, theirs, ko = random.Random(seed), boards.Board(size), None
    ours, neighbours, work = (
        board.empty_position(size),
        board.neighbour_table(size),
        board.new_work(size),
    )
    string, liberties = np.zeros((2, size * size), np.int16)
    for _ in range(1500):
        color, point = int(ours[board.TO_PLAY]), choose.randrange(size * size)
        place, after = divmod(point, size), theirs.copy()
        legal = theirs.get(*place) is None and place != ko
        next_ko = after.play(*place, " bw"[color]) if legal else None
        legal = legal and after.get(*place) is not None
        board.label_strings(ours, neighbours, string, liberties, work)
        assert board.is_legal(ours, neighbours, liberties, point) == legal
        mark = marks.marks_of(ours[None], size)[0, point]
        assert (mark & (marks.KIND | marks.ILLEGAL) == marks.VACANT) == legal
        played = ours.copy()
        assert (board.play(played, neighbours, color, point, work) == board.LEGAL) == legal
        if legal:
            ours, theirs, ko = played, after, next_ko
            assert [(None, "b", "w")[c] for c in ours[: size * size]] == [
                c for r in theirs.board for c in r
            ]


# White has just taken a ko at A9, and Black is to play.
#   O . O .
#   X O . .
#   . . . X
KO = replay(parse_games(b"(;SZ[9]AB[ab][ba]AW[bb][ca];B[dc];W[aa])")[0])


def test_the_25_planes():
    by_mark = planes.by_mark()[marks.marks_of(KO[-1:], 9)[0]]
    seen = (by_mark + planes.by_place(9) + planes.by_rank()[4]).reshape(9, 9, -1)[..., :25]

    def marked(plane):
        return np.argwhere(seen[:, :, plane]).tolist()

    assert [marked(plane) for plane in range(6)] == [
        [[1, 0]], [], [[2, 3]], [[0, 0]], [], [[0, 2], [1, 1]],
    ]  # fmt: skip
    assert marked(planes.KO) == [[0, 1]]
    assert marked(planes.OWN) == [[1, 0], [2, 3]]
    assert (seen[:, :, planes.OWN : planes.VACANT + 1].sum(axis=2) == 1).all()
    assert seen[2, 3, planes.OWN_RECENCY] == pytest.approx(math.exp(-0.1))
    assert marked(planes.OPPOSING_RECENCY) == [[0, 0]]
    assert len(marked(planes.BORDER)) == 32
    assert seen[4, 3:5, planes.CENTRE] == pytest.approx([math.exp(-0.5), 1])
    nearer = slice(planes.NEARER_OWN, planes.NEARER_OPPOSING + 1)
    assert [seen[at][nearer].tolist() for at in ((8, 8), (0, 3), (2, 2), (3, 1))] == [
        [1, 0],
        [0, 1],
        [1, 0],
        [0, 1],
    ]
    assert (seen[:, :, planes.RANK :] == [1] * 4 + [0] * 5).all()


def test_geometry():
    shapes = geometry(KO, 9)
    strings, _, touches, oldest = (
        {(*row[1:],) for row in rows.tolist() if row[0] == 2} for rows in shapes
    )
    assert strings == {(0, 2, 1, 1), (2, 2, 1, 3), (9, 1, 1, 1), (10, 2, 1, 3), (21, 1, 1, 4)}
    assert touches == {(0, 9), (9, 0), (9, 10), (10, 9)}
    assert {row[:2] for row in oldest} == {(s, s) for s, *_ in strings}
