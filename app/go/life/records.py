"""Judging a position of a game record, under the record's own komi and rules."""

from kosumi.app.go.analysis.ruleset import Ruleset
from kosumi.app.go.life.judge import Judgement, judge, scoring_facts
from kosumi.app.go.life.opinions import opinion_facts
from kosumi.base.jit import Array
from kosumi.engine.network.runtime import Network
from kosumi.engine.records.game import Game


def judge_record(
    game: Game, positions: Array, rules: Ruleset, network: Network | None
) -> Judgement:
    """The last of the game's `positions`, with its score and the worth of each move."""
    last, size = positions[-1], game.size
    facts = scoring_facts(positions, size, game.komi, game.handicap_points)
    if network:
        facts |= opinion_facts(network, last, size, game.area_komi, rules)
    return judge(rules, last, size, facts, weighs_moves=True)
