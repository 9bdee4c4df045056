"""The player that has only the rules."""

import pytest
from boards import drawn

from kosumi.app.go.life.player import choose_move
from kosumi.engine import board
from kosumi.engine.points import BLACK, WHITE, gtp


def chosen(picture, color, barred=()):
    position = drawn(picture)
    position[board.TO_PLAY] = color
    return gtp(choose_move(position, lambda point: gtp(point, 9) not in barred), 9)


CORNER = " ".join(["...XO....", "XXXXO....", "OOOOO...."] + ["........."] * 2 + ["..O...O.."] * 3)


@pytest.mark.parametrize("color", [BLACK, WHITE])
def test_either_side_takes_the_vital_point(color):
    assert chosen(CORNER, color) == "B9"


def test_a_barred_point_is_not_played():
    assert chosen(CORNER, BLACK, barred=["B9"]) != "B9"


def test_it_passes_rather_than_fill_its_own_ground():
    assert chosen(" ".join(["..XXXOO.."] * 9), BLACK) == "pass"
