"""KataGo's nets in Kosumi's runtime, beside KataGo's CPU build with the same net. Name the parts:

    python benchmarks/katago_nets.py [outputs] [b28] [rounding] [first_moves] [speed] [match]

`katago` on the PATH must be conda-forge's, which has the nets. Each side gets one thread, and times
are the processor's. The match is kept in build/matches, from where a stopped one goes on.
"""

from pathlib import Path

import numpy as np
from go_data import GO, WORK, run_parts

from kosumi.engine.katago import B10, KataGo, find_program, packaged_net, position_query
from kosumi.engine.network.runtime import Network, black_sign
from kosumi.engine.records.game import read_games
from kosumi.engine.replay import replay, step_array

ONE_THREAD = {"numAnalysisThreads": 1, "numSearchThreadsPerAnalysisThread": 1}
ONE_THREAD |= {"numEigenThreadsPerModel": 1, "nnMaxBatchSize": 1, "nnCacheSizePowerOfTwo": 16}
# KataGo's analysis would hide the last moves from the net, turn the board, and mix two policies.
PLAIN = {"ignorePreRootHistory": "false", "nnRandomize": "false", "rootPolicyOptimism": 0}


def b10_net():
    return packaged_net("katago", B10)


def b28_net():
    return next(find_program("katago").parents[1].glob("var/katago/weights/*b28*"))


def config(settings):
    path = Path(WORK.name, "katago.cfg")
    path.write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
    return path


def sample(games, each):
    """Professionals' games and amateurs', with positions spread over each."""
    files = sorted((GO / "master60").glob("*.sgf"))[: games // 2]
    scored = sorted((GO / "scored").rglob("*.sgf"))
    random = np.random.default_rng(0)
    for file in [*files, *random.choice(scored, games - len(files), replace=False)]:
        game = read_games(file)[0]
        yield game, sorted(random.choice(len(game.moves), each, replace=False).tolist())


def replies(net, chosen, visits, settings):
    """For each game, KataGo's reply at each of its chosen positions."""
    asked = {"maxVisits": visits, "includePolicy": True, "includeOwnership": True}
    with KataGo("katago", net, 1, config=config(ONE_THREAD | settings)) as katago:
        for game, turns in chosen:
            query = position_query(step_array(game), game.size, game.area_komi)
            found = [
                reply for _, reply in katago.analyse([query | asked | {"analyzeTurns": turns}])
            ]
            yield sorted(found, key=lambda reply: reply["turnNumber"])


def compare_outputs(net, chosen):
    network, rows = Network(net, "cpu"), []
    for (game, turns), theirs in zip(chosen, replies(net, chosen, 1, PLAIN), strict=True):
        positions = replay(game)[turns]
        ours, signs = network.evaluate(positions, game.size, game.area_komi), black_sign(positions)
        for n, (reply, sign) in enumerate(zip(theirs, signs, strict=True)):
            rows.append(
                (
                    ours.policy[n].argmax() == np.argmax(reply["policy"]),
                    abs(sign * ours.lead[n] - reply["rootInfo"]["scoreLead"]),
                    abs(1 / (1 + np.exp(-sign * ours.win[n])) - reply["rootInfo"]["winrate"]),
                    abs(sign * ours.ownership[n] - reply["ownership"]).mean(),
                )
            )
    same, *gaps = np.array(rows).T
    print(f"{network.name}, no search: the same first move in {same.sum():.0f} of {len(same)}")
    for name, gap in zip(("lead", "win rate", "ownership"), gaps, strict=True):
        print(
            f"  {name} gap: median {np.median(gap):.4f}, mean {gap.mean():.4f}, most {gap.max():.3f}"
        )


def outputs():
    compare_outputs(b10_net(), list(sample(40, 25)))


def b28():
    compare_outputs(b28_net(), list(sample(20, 5)))


if __name__ == "__main__":
    run_parts(outputs, b28)
