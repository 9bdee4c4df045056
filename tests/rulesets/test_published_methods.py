"""The values that the papers print, from the shipped rule files."""

import numpy as np
import pytest
from support import GO_RULES, copy_of_rules

from kosumi.kernel import load, load_fml
from kosumi.kernel.inspect.programs import checked_of
from kosumi.learner.weighted_rules import rewrite

B2, B1, U = "BlackObviousAdvantage", "BlackPossibleAdvantage", "UncertainSituation"
W1, W2 = "WhitePossibleAdvantage", "WhiteObviousAdvantage"

# Table 6: the terms of BSN, WSN, BWR, WWR, BTMR and WTMR, by their first letters.
PRINTED_RULES = {
    1: ("LLLLLL", U), 2: ("LLLLLH", U), 3: ("LLLLHL", U), 4: ("LLLLHH", U), 5: ("LLLMLL", U),
    6: ("LLLMLH", W1), 7: ("LLLMHL", U), 8: ("LLLMHH", U), 9: ("LLLHLL", W1), 10: ("LLLHLH", W1),
    315: ("HHHLHL", B1), 316: ("HHHLHH", B1), 317: ("HHHMLL", B1), 318: ("HHHMLH", U),
    319: ("HHHMHL", B1), 320: ("HHHMHH", B1), 321: ("HHHHLL", U), 322: ("HHHHLH", U),
    323: ("HHHHHL", U), 324: ("HHHHHH", U),
}  # fmt: skip


@pytest.fixture(scope="module")
def rules():
    return load(GO_RULES / "main.dl")


def alternating(count):
    return [(m, "WB"[m % 2]) for m in range(1, count + 1)]


def with_situations(rules, count, situations):
    fits = [("fml2", m, name, 1.0) for m, name in situations.items()]
    return rules.run({"move": alternating(count), "win_rate": [(count, 0.5)], "fits": fits})


def test_the_rules_load_without_warnings_and_each_has_a_sentence(rules):
    assert not rules.warnings
    assert [str(rule.place) for rule in checked_of(rules).rules if not rule.sentence] == []


def test_the_20_printed_rules():
    written = load_fml(GO_RULES / "fml2.fml").model.rules
    assert (len(written), len(load_fml(GO_RULES / "fml1.fml").model.rules)) == (324, 81)
    for number, printed in PRINTED_RULES.items():
        rule = written[number - 1]
        assert ("".join(c.term.name[0] for c in rule.conditions), rule.then[0].term.name) == printed


def test_the_rule_bases_are_what_the_weights_give(tmp_path):
    copy = copy_of_rules(tmp_path, "fml1.fml", "<term>UncertainSituation", f"<term>{W2}")
    assert len(rewrite(copy / "weights.toml")) == 2
    for name in ("fml1.fml", "fml2.fml"):
        assert (copy / name).read_text() == (GO_RULES / name).read_text()


def test_the_worked_top_move_rates(rules):
    ranks = [rank for rank, count in enumerate((11, 5, 6, 1, 0, 3), 1) for _ in range(count)]
    black_moves = range(1, 52, 2)
    candidates = [(m, rank, "A1", 1, 0.5, 0.0) for m, rank in zip(black_moves, ranks, strict=True)]
    played = [(m, "A1") for m in range(1, 52)]
    result = rules.run({"move": alternating(51), "played": played, "candidate": candidates})
    rates = [round(100 * rate, 2) for _, m, rate in result["top_move_rate"] if m == 51]
    assert rates == [88.46, 74.23, 71.92]


def test_sn_is_scaled_and_a_move_outside_the_top_five_takes_the_next_positions_rate(rules):
    result = rules.run(
        {
            "move": alternating(2),
            "played": [(1, "A1"), (2, "B2")],
            "candidate": [(1, 1, "A1", 16, 0.75, 0.0), (2, 6, "B2", 1, 0.5, 0.0)],
            "win_rate": [(1, 0.5), (2, 0.875)],
            "visits": [(64,)],
        }
    )
    assert result["signal"] == [(1, 5000, 0.75, 1), (2, 312.5, 0.125, 0)]


def test_the_decision_support_windows(rules):
    windows = with_situations(rules, 178, {})["window"]
    assert [w[2:] for w in windows if w[0] == 4] == [(40, 50), (85, 95), (130, 140), (168, 178)]
    assert [w[2:] for w in windows if w[0] == 3] == [(55, 65), (115, 125), (168, 178)]


def test_the_decision_support_engine_weighs_each_windows_commonest_situation(rules):
    situations = {40: W2, 41: B1, 42: B1, 85: U, 130: W1, 131: B2, 178: W1, 100: W2}
    result = with_situations(rules, 178, situations)
    assert dict(result["support"]) == pytest.approx({3: 0.5, 4: -0.1 - 0.6 + 0.4})
    assert [dict(result["method"])[name] for name in ("dse_k3", "dse_k4")] == ["W", "B"]


def test_method_1_takes_the_last_move_and_method_2_a_vote_of_the_last_five_certain(rules):
    situations = dict(enumerate([W2, W2, W2, B1, U, B1, W2, U, B1, W1], 11))
    methods = dict(with_situations(rules, 20, situations)["method"])
    assert [methods[f"fml2_method{n}"] for n in (1, 2)] == ["W", "B"]
    assert methods["fml1_method2"] == "U"


def test_degree_of_life_importance_and_evaluation_of_the_worked_groups(rules):
    """Groups 2 and 3 of Cazenave's Table 2, the two whose degree comes from friend points."""
    counts = {"friend_point": {2: 26, 3: 7}, "shared_point": {2: 40, 3: 19}}
    facts = {
        name: [(0, g, p) for g, n in of.items() for p in range(n)] for name, of in counts.items()
    }
    result = rules.run(facts | {"group": [(0, 2, "W", 7), (0, 3, "B", 3)], "position": [0]})
    assert result["life"] == [(0, 2, 1), (0, 3, pytest.approx(4 / 9))]
    assert result["importance"] == [(0, 2, 80), (0, 3, 32)]
    assert result["evaluation"] == [(0, pytest.approx(4 / 9 * 32 - 80))]


def test_our_verdict_is_the_same_for_both_colours():
    rate, lead = np.meshgrid(np.linspace(0, 1, 41), np.linspace(-30, 30, 25))
    verdict = load_fml(GO_RULES / "verdict.fml")
    black = verdict.infer({"WinRate": rate, "Lead": lead})["CGS"]
    assert black == pytest.approx(100 - verdict.infer({"WinRate": 1 - rate, "Lead": -lead})["CGS"])
    assert (black[(rate > 0.5) & (lead >= 0)] < 50).all()
