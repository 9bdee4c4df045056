"""The three domains. `benchmarks/learning.py` does the same on more examples."""

import random
from functools import cache

import numpy as np
import pytest
from simulations import cubes, firm
from support import SAMPLE

from kosumi.engine import board
from kosumi.engine.points import BLACK, WHITE, from_gtp
from kosumi.engine.records.game import read_games
from kosumi.engine.replay import replay
from kosumi.kernel import load
from kosumi.learner.domains import DOMAINS
from kosumi.learner.ebl import Learner, Settings, Theory
from kosumi.learner.experiments.trial import compare, measure
from kosumi.learner.go.forecast import forecast
from kosumi.learner.go.forecast_facts import forecast_facts


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    @cache
    def run(name):
        domain, out = DOMAINS[name], tmp_path_factory.mktemp(name) / "learned.dl"
        learner = Learner(Theory(domain.theory, domain.goals), Settings(alone=True))
        for example in domain.examples({"cubes": 30, "firm": 3, "go": 6}[name]):
            learner.learn(example)
        learner.save(out)
        return learner, load(out)

    return run


@pytest.mark.parametrize("name", DOMAINS)
def test_learned_rules_give_most_of_the_theorys_facts_and_exceed_none(learned, name):
    learner, rules = learned(name)
    held_out, theory = DOMAINS[name].examples(10, held_out=True), learner.theory
    found, exact = (measure(p, theory.goals, held_out).degrees for p in (rules, theory.program))
    coverage, exceeded = compare(found, exact)
    assert exceeded == 0
    assert coverage > 0.8


def test_an_arm_that_follows_the_rules_builds_the_tower(learned):
    for seed in range(8):
        world = cubes.World.random(random.Random(seed))
        assert cubes.build(world, learned("cubes")[1]) > 0
        assert world.height == cubes.FULL_HEIGHT


def test_a_manager_who_follows_the_rules_raises_the_return(learned):
    def mean_return(rules):
        return np.mean(
            [firm.manage(firm.Firm.random(random.Random(n)), rules, 3) for n in range(10)]
        )

    assert mean_return(learned("firm")[1]) > mean_return(None) + 0.03


def test_the_firms_theory_agrees_with_its_books_and_builds_on_lower_levels(learned):
    learner, _ = learned("firm")
    assert all(rule.built_on for rule in learner.rules if rule.goal == "good_return")
    profits = learner.theory.program.run(firm.Firm.random(random.Random(1)).facts())["profit"]
    assert profits
    for *plan, profit in profits:
        one = firm.Firm.random(random.Random(1))
        assert one.carry_out(firm.Decisions(*plan)) == profit / one.accounts[2]


def test_held_out_positions_come_from_other_games(data):
    games = [data / "go" / "9x9.tar.xz"]
    drawn = [DOMAINS["go"].examples(300, 1, held_out=flag, records=games) for flag in (False, True)]
    training, held_out = ({one.name.rpartition("-")[0] for one in some} for some in drawn)
    assert len(training) > 200
    assert not training & held_out


def position_of(black, white):
    position = board.empty_position(9)
    for color, names in ((BLACK, black), (WHITE, white)):
        position[[from_gtp(name, 9) for name in names.split()]] = color
    return position


def test_the_shipped_rules_find_the_move_that_makes_or_spoils_two_eyes():
    position = position_of("A2 B2 C2 D2 B1", "A3 B3 C3 D3 E3 F3 F2 F1")
    before = position.copy()
    vital, own = from_gtp("D1", 9), forecast(position, BLACK)
    assert next(iter(own)) == vital
    assert [(c.color, c.before, c.after) for c in own.changes[vital]] == [("B", 0.67, 1)]
    assert "closes an unsettled eye" in own.reason(vital)
    spoiled = forecast(position_of("A2 B2 C2 D2 B1", "A3 B3 C3 D3 E3 E2 E1"), WHITE)
    assert spoiled.changes[vital][0].after == pytest.approx(0.38)
    assert "spoils an unsettled eye" in spoiled.reason(vital)
    assert (position == before).all()


def test_playing_the_move_bears_out_each_forecast():
    static, checked = load(DOMAINS["go"].theory.with_name("position.dl")), 0
    neighbours, work = board.neighbour_table(19), board.new_work(19)
    for position in replay(read_games(SAMPLE)[0])[20:200:30]:
        color = int(position[board.TO_PLAY])
        changes = forecast(position, color).changes
        boards, string = np.tile(position, (len(changes), 1)), np.empty((2, 361), np.int16)
        for after, point in zip(boards, changes, strict=True):
            assert board.play(after, neighbours, color, point, work) == board.LEGAL
        result = static.run(forecast_facts(boards, with_moves=False))
        group, life = ({row[:2]: row[2] for row in result[name]} for name in ("member", "life"))
        for m, some in enumerate(changes.values()):
            board.label_strings(boards[m], neighbours, *string, work)
            for change in some:
                degree = life.get((m, group.get((m, string[0, change.group]))), 0)
                assert (degree - change.after) * (change.after - change.before) > -1e-9
                checked += 1
    assert checked > 100


def test_the_facts_agree_with_the_board():
    position = replay(read_games(SAMPLE)[0])[120]
    facts, neighbours = forecast_facts(position[None]), board.neighbour_table(19)
    liberties = {(s, p) for _, p, s, _, steps in facts["near"].tolist() if steps == 1}
    strings = facts["string"].tolist()
    assert sum(stones for *_, stones, _ in strings) == np.count_nonzero(position[:361])
    assert all(n == sum(s == own for s, _ in liberties) for _, own, _, _, n in strings)

    def reach(points):
        beside = {q for p in points for q in neighbours[p] if q >= 0 and not position[q]}
        return beside | {r for q in beside for r in neighbours[q] if r >= 0 and not position[r]}

    reached = reach(np.flatnonzero(position[:361]))
    assert {row[1] for row in facts["near"].tolist()} == reached
    for _, point, _, _, fresh in facts["move"].tolist():
        assert fresh == len(reach([point]) - reached)
        color, work = int(position[board.TO_PLAY]), board.new_work(19)
        assert board.play(position.copy(), neighbours, color, point, work) == board.LEGAL
