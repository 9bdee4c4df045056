"""Item response theory, problems and hints."""

import numpy as np
import pytest
from running_studio import PROBLEM
from support import ROOT, SMALL_GAME

from kosumi.app.studio import irt
from kosumi.app.studio.assessment import Model

MODEL = Model.read(ROOT / "rulesets" / "coach")


def test_ability_is_the_posterior_that_sampling_gives():
    answers = [(irt.Item(0, 1.2), True), (irt.Item(1, 2, 0.2), False), (irt.Item(-1, 0.7), True)]
    random = np.random.default_rng(0)
    players = random.normal(0.3, 1.5, 1_000_000)
    for (b, a, c), is_right in answers:
        chances = c + (1 - c) / (1 + np.exp(-a * (players - b)))
        players = players[(random.random(len(players)) < chances) == is_right]
    estimate = irt.ability(answers, irt.Estimate(0.3, 1.5))
    assert estimate == pytest.approx((players.mean(), players.std()), abs=0.01)


@pytest.mark.parametrize("name", ["1PL", "2PL", "3PL"])
def test_simulated_players_are_recovered_after_30_problems(name):
    """The players answer by items whose true parameters the model does not know."""
    model, random = MODEL.model_copy(update={"model": name}), np.random.default_rng(1)
    stated = random.normal(0, 1.5, 300)
    true, sharpness = stated + random.normal(0, 0.5, 300), random.uniform(1, 2.2, 300)
    abilities, estimates = random.normal(0, 1, 60), []
    for ability in abilities:
        answers, left = [], list(range(300))
        for _ in range(30):
            i = left.pop(model.choose(answers, stated[left]))
            chance = 0.1 + 0.9 / (1 + np.exp(-sharpness[i] * (ability - true[i])))
            answers.append(
                {"kind": "problem", "difficulty": stated[i], "alone": random.random() < chance}
            )
        estimates.append(model.ability(answers).value)
    assert np.corrcoef(abilities, estimates)[0, 1] > 0.9


def test_the_next_problem_is_just_above_the_player_and_progress_shows():
    def answers(*marks):
        return [{"kind": "problem", "difficulty": 0, "alone": m, "helped": 1} for m in marks]

    history, levels = answers(0, 0, 0, 1, 1, 1), np.arange(-3, 3, 0.1)
    progress = MODEL.progress(history)
    assert 0.2 < levels[MODEL.choose(history, levels)] - progress["alone"]["ability"] < 0.4
    assert progress["before"]["ability"] < 0 < progress["after"]["ability"]
    assert progress["helped"]["ability"] > progress["alone"]["ability"]
    assert progress["history"][0]["error"] > progress["history"][-1]["error"]


def test_wrong_moves_bring_graded_hints_and_only_a_first_attempt_counts(studio):
    di = studio.user("Di")
    di.refused(409, "POST", "attempts", {})
    imported = di.upload(PROBLEM, "(;SZ[9];B[aa])", to="problems")
    assert (imported["added"], len(imported["errors"])) == (1, 1)
    attempt = di.ok("POST", "attempts", {})
    path = f"attempts/{attempt['id']}"
    assert "B9" not in str(attempt)
    assert attempt["labels"] == {"A9": "A", "B7": "△"}
    di.refused(400, "POST", f"{path}/moves", {"point": "A9"})
    wrong = di.ok("POST", f"{path}/moves", {"point": "C9"})
    assert (wrong["right"], wrong["reply"], wrong["stones"]) == (False, "A7", attempt["stones"])
    assert di.ok("POST", "attempts", {})["hints"] == 1
    three = di.ok("POST", f"{path}/hint?language=ja")["hint"]
    assert {"B9"} < set(three["points"]) < set(wrong["hint"]["points"])
    assert (len(three["points"]), three["language"]) == (3, "ja")
    good = di.ok("POST", f"{path}/moves", {"point": "b9"})
    assert (good["reply"], good["outcome"], good["stones"][0]) == ("J1", None, "0")
    assert di.ok("POST", f"{path}/moves", {"point": "A7"})["outcome"] == "helped"
    di.refused(409, "POST", f"{path}/hint")
    ability = di.ok("GET", "ability")
    assert ability["alone"]["ability"] < 0 < ability["helped"]["ability"]

    again = di.ok("POST", "attempts", {})
    assert again["difficulty"] > attempt["difficulty"]
    path = f"attempts/{again['id']}"
    di.ok("POST", f"{path}/moves", {"point": "B9"})
    assert not di.ok("POST", f"{path}/moves", {"point": "E5"})["right"]
    assert di.ok("POST", f"{path}/solution")["line"] == ["B9", "J1", "A7"]
    assert di.ok("GET", "ability") == ability


def test_a_problem_with_no_solution_is_read_out(studio):
    """Four points in a row are alive as they stand, and three need a move in the middle."""
    walls = "SZ[9]AW[ac:gc][ga:gb]AB[ab:fb][fa]"
    flo = studio.user("Flo")
    imported = flo.upload(f"(;{walls}AB[aa])", f"(;{walls}AB[da][ea])", to="problems")
    (settled,) = imported["errors"]
    assert (settled["file"], "no move of Black's changes" in settled["cause"]) == ("0.sgf", True)
    attempt = flo.ok("POST", "attempts", {})
    assert attempt["task"].startswith("Save the group at ")
    path = f"attempts/{attempt['id']}/moves"
    wrong = flo.ok("POST", path, {"point": "E5"})
    assert (wrong["right"], wrong["reply"]) == (False, "B9")
    assert flo.ok("POST", path, {"point": "B9"})["outcome"] == "helped"


def test_ones_own_mistakes_become_problems(studio):
    ann = studio.user("Another Ann")
    anns_game = ann.reviewed(SMALL_GAME, played="B")
    assert ann.ok("GET", "ability")["moves"] > 0
    attempt = ann.ok("POST", "attempts", {"source": "mistakes"})
    assert attempt["title"].startswith("Ann vs Bo, move ")
    ann.upload(PROBLEM, to="problems")
    assert ann.ok("POST", "attempts", {"source": "imported"})["title"] == "Two stones"
    assert ann.ok("POST", "attempts", {"source": "mistakes"}) == attempt
    number, path = int(attempt["title"].split()[-1]), f"attempts/{attempt['id']}/moves"
    review = ann.ok("GET", f"games/{anns_game}/review")
    repeated = ann.ok("POST", path, {"point": review["moves"][number - 1]["point"]})
    (mistake,) = [one for one in review["mistakes"] if one["number"] == number]
    assert (repeated["right"], repeated["comment"]) == (False, " ".join(mistake["reasons"]))
    assert not ann.ok("POST", path, {"point": "pass"})["right"]
    assert ann.ok("POST", path, {"point": mistake["better"]})["outcome"] == "helped"
