"""The tactical searches, on shapes that every player knows and against plain references."""

import numpy as np
import pytest
from boards import drawn, random_game

from kosumi.engine import board
from kosumi.engine.geometry import geometry
from kosumi.engine.points import from_gtp, gtp
from kosumi.engine.tactics.facts import board_facts
from kosumi.engine.tactics.survey import QUICK, THOROUGH, Effort, survey


def facts_of(position, effort=THOROUGH):
    return board_facts(position[None], 9, geometry(position[None], 9), effort)


def goal(picture, relation, *points, effort=THOROUGH):
    """The status and the two moves of the goal at these points."""
    key = tuple(from_gtp(point, 9) for point in points)
    [(status, *moves)] = [
        row[-3:] for row in facts_of(drawn(picture), effort)[relation].tolist() if row[1:-3] == key
    ]
    return status, *(gtp(move, 9) if move >= 0 else None for move in moves)


IN_ATARI = "......... ..X...... .XOX..... .X....... ......... ......... ......... "


def test_a_ladder_works_unless_it_is_broken():
    assert goal(IN_ATARI, "capture", "C7")[0] == "won"
    broken = IN_ATARI.replace(" .........", " .....O...", 3).replace(".....O...", ".........", 2)
    assert goal(broken, "capture", "C7") == ("unsettled", "C6", "C6")


def test_a_net_captures_where_both_ladders_fail():
    picture = "......... ..XX..... .XO...... .X....... ......... ......O.. .....O..."
    assert goal(picture, "capture", "C7")[:2] == ("unsettled", "D6")


def test_a_budget_that_ends_proves_nothing():
    assert goal(IN_ATARI, "capture", "C7", effort=Effort(3, 1, 1, 0))[0] == "unknown"


def test_a_bamboo_joint_holds_and_a_peeped_jump_is_unsettled():
    assert goal("......... ..XX..... .O..O.... ..XX.....", "connection", "C8", "C6")[0] == "won"
    peeped = "......... ..XX..... .OO.OO... ...X..... ...X....."
    assert goal(peeped, "connection", "C8", "D6") == ("unsettled", "D7", "D7")


@pytest.mark.parametrize(
    ("picture", "shape", "status", "vital"),
    [
        ("..X.O XXX.O ....O OOOOO", 11, "lost", None),
        ("...XO XXXXO OOOOO", 112, "unsettled", "B9"),
        ("....XO XXXXXO OOOOOO", 1122, "won", None),
        ("..X.O ..X.O XXX.O OOOOO", 2222, "lost", None),
        ("...X.O ..XX.O XXX.OO OOOO..", 12223, "unsettled", "B9"),
        ("...XO X.XXO XXXOO OOOO.", 1113, "unsettled", "B9"),
    ],
)
def test_the_eye_shapes(picture, shape, status, vital):
    [space] = [gtp(row[1], 9) for row in facts_of(drawn(picture))["eye_space"] if row[4] == shape]
    assert goal(picture, "eye", space)[0] == "won"
    assert goal(picture, "life_base", space)[:2] == (status, vital)


def test_a_false_eye_is_none():
    assert goal(".XXX. XOOO. XOOO. X.... X....", "eye", "A9")[0] == "lost"


def test_searches_that_are_reused_give_what_fresh_ones_do():
    for seed in range(3):
        positions = np.array(random_game(seed, 60))
        along = survey(positions, 9, QUICK, threads=1)
        fresh = [survey(position[None], 9, QUICK) for position in positions]
        for kind, rows in along.items():
            assert rows[:, 1:].tolist() == [r for one in fresh for r in one[kind][:, 1:].tolist()]


def plain_benson(position, color):
    neighbours = [[q for q in row if q >= 0] for row in board.neighbour_table(9).tolist()]

    def parts(points):
        found = []
        while points:
            part = {points.pop()}
            while grown := {q for p in part for q in neighbours[p]} & points:
                part, points = part | grown, points - grown
            found.append(part)
        return found

    def beside(part):
        return {q for p in part for q in neighbours[p]} - part

    strings = parts({p for p in range(81) if position[p] == color})
    regions = parts({p for p in range(81) if position[p] != color})
    while True:
        empties = [{p for p in region if not position[p]} for region in regions]
        kept = [s for s in strings if sum(bool(e) and e <= beside(s) for e in empties) >= 2]
        if kept == strings:
            return {min(string) for string in strings}
        strings = kept
        regions = [region for region in regions if beside(region) <= set().union(*strings)]


def test_unconditional_life_agrees_with_a_plain_reference():
    alive = 0
    for seed in range(12):
        for position in random_game(seed, 110)[80::15]:
            found = set(facts_of(position, QUICK)["unconditional"].field(1).tolist())
            assert found == plain_benson(position, 1) | plain_benson(position, 2)
            alive += len(found)
    assert alive > 20
