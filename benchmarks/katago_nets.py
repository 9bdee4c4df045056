"""KataGo's nets in Kosumi's runtime, beside KataGo's CPU build with the same net. Name the parts:

    python benchmarks/katago_nets.py [outputs] [b28] [rounding] [analyze] [match]

`katago` on the PATH must be conda-forge's, which has the nets. Each side gets one thread, and times
are the processor's. The match is kept in build/matches, from where a stopped one goes on.
"""

import os
import shlex
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

import numpy as np
from common import KOSUMI, ROOT, run
from go_data import GO, WORK, run_parts

from kosumi.engine.katago import B10, KataGo, find_program, packaged_net, position_query
from kosumi.engine.network.runtime import Network, black_sign, read_net
from kosumi.engine.points import gtp
from kosumi.engine.records.game import read_games
from kosumi.engine.replay import replay, step_array
from kosumi.engine.search import Search

GAME, MOVES, VISITS = GO / "leesedol5" / "5.sgf", 100, 64
MATCH_GAMES, MATCH_SIZE, MATCH_VISITS = 40, 9, 24
ONE_THREAD = {"numAnalysisThreads": 1, "numSearchThreadsPerAnalysisThread": 1}
ONE_THREAD |= {"numEigenThreadsPerModel": 1, "nnMaxBatchSize": 1, "nnCacheSizePowerOfTwo": 16}
# KataGo's analysis would hide the last moves from the net, turn the board, and mix two policies.
PLAIN = {"ignorePreRootHistory": "false", "nnRandomize": "false", "rootPolicyOptimism": 0}


def b10_net():
    return packaged_net("katago", B10)


def b28_net():
    return next(find_program("katago").parents[1].glob("var/katago/weights/*b28*"))


@contextmanager
def processor_time():
    """A list that gets the block's seconds, with those of the programs that ended in it."""
    seconds, start = [], sum(os.times()[:4])
    yield seconds
    seconds.append(sum(os.times()[:4]) - start)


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
        # KataGo would give the turn to the other side where handicap stones are written as moves.
        turns = 1 + np.flatnonzero(np.diff([move.color for move in game.moves]))
        yield game, sorted(random.choice(turns, each, replace=False).tolist())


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


def compare_outputs(network, chosen, found):
    rows = []
    for (game, turns), theirs in zip(chosen, found, strict=True):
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
            f"  {name}: median gap {np.median(gap):.4f}, mean {gap.mean():.3f}, max {gap.max():.2f}"
        )


def outputs():
    chosen = list(sample(40, 25))
    compare_outputs(Network(b10_net(), "cpu"), chosen, replies(b10_net(), chosen, 1, PLAIN))


def b28():
    chosen = list(sample(20, 5))
    with processor_time() as loading:
        network = Network(b28_net(), "cpu")
    positions = replay(chosen[0][0])[60:92]
    network.evaluate(positions[:1], 19, 7.5)
    with processor_time() as ours:
        for batch in np.split(positions, 8):
            network.evaluate(batch, 19, 7.5)
    with processor_time() as starting:
        list(replies(b28_net(), [(chosen[0][0], [0])], 1, PLAIN))
    with processor_time() as theirs:
        found = list(replies(b28_net(), chosen, 1, PLAIN))
    each = (theirs[0] - starting[0]) / (sum(map(len, found)) - 1)
    print(
        f"Kosumi: {loading[0]:.1f} s to load, {1000 * ours[0] / len(positions):.0f} ms a position"
    )
    print(f"KataGo: {starting[0]:.1f} s to start, {1000 * each:.0f} ms each")
    compare_outputs(network, chosen, found)


def rounding():
    """The 16-bit integers beside torch's floats, on the same inputs."""
    from kosumi.engine.network.gpu import TorchTrunk

    [game] = read_games(GAME)
    for net, step in (("default", 1), (b10_net(), 2), (b28_net(), 8)):
        network, positions = Network(net, "cpu"), replay(game)[::step]
        rounded = network.evaluate(positions, game.size, game.area_komi)
        network._trunk = TorchTrunk(read_net(net).layers(), "cpu")
        batches = np.split(positions, range(4, len(positions), 4))
        exact = [network.evaluate(batch, game.size, game.area_komi) for batch in batches]
        policy, _, lead = (np.concatenate(part) for part in list(zip(*exact, strict=True))[:3])
        gaps, changed = abs(rounded.lead - lead), rounded.policy.argmax(1) != policy.argmax(1)
        print(
            f"{network.name}: the lead moves by {gaps.mean():.3f}, and {gaps.max():.2f} at most; "
            f"the first move changes in {changed.sum()} of {len(changed)}"
        )


def analyze():
    """Whole processes. KataGo runs twice, since its own search does not repeat itself."""
    [game] = read_games(GAME)
    command = [KOSUMI, "analyze", GAME, "--weights", b10_net(), "--threads", 1, "--json"]
    run(*command, "--until", 40, "--visits", 2)
    with processor_time() as ours:
        run(*command, "--until", MOVES, "--visits", VISITS)
    search = Search(Network(b10_net(), "cpu"), game.size, game.area_komi, VISITS)
    readings = search.read_game(replay(game, MOVES), [move.point for move in game.moves], 1)
    firsts = {"Kosumi": [gtp(reading.candidates[0].point, game.size) for reading in readings]}
    for name in ("KataGo", "KataGo again"):
        with processor_time() as theirs:
            chosen, history = [(game, list(range(MOVES + 1)))], {"ignorePreRootHistory": "false"}
            [found] = replies(b10_net(), chosen, VISITS, history)
        firsts[name] = [reply["moveInfos"][0]["move"] for reply in found]
        print(f"{name}: {theirs[0]:.1f} s, {theirs[0] / ours[0]:.1f} times our {ours[0]:.1f} s")
    for one, other in combinations(firsts, 2):
        same = sum(a == b for a, b in zip(firsts[one], firsts[other], strict=True))
        print(f"{one} and {other} search to the same first move in {same} of {MOVES + 1}")


def match():
    """Each side has fixed visits, so that load changes nothing. Ours should take less time, which
    is counted with each side's start."""
    folder = ROOT / "build" / "matches" / "katago-b10"
    folder.mkdir(parents=True, exist_ok=True)
    settings = {"maxVisits": MATCH_VISITS, "numSearchThreads": 1, "numEigenThreadsPerModel": 1}
    settings |= {"rules": "chinese", "ponderingEnabled": "false", "nnCacheSizePowerOfTwo": 16}
    settings |= {"allowResignation": "true", "resignThreshold": -0.95, "resignConsecTurns": 3}
    settings |= dict.fromkeys(("logAllGTPCommunication", "logSearchInfo", "logToStderr"), "false")
    (folder / "katago.cfg").write_text(config(settings).read_text())
    sides = {
        "kosumi": [KOSUMI, "gtp", "--weights", b10_net(), "--threads", 1, "--visits", VISITS],
        "katago": ["katago", "gtp", "-model", b10_net(), "-config", folder / "katago.cfg"],
    }
    commands = [
        shlex.join(map(str, ["/usr/bin/time", "-qao", folder / side, "-f", "%U %S", *command]))
        for side, command in sides.items()
    ]
    options = ["--games", MATCH_GAMES, "--size", MATCH_SIZE, "--out", folder / "games", "--json"]
    result = run(KOSUMI, "match", *commands, *options, "--engine-timeout", 900).objects()[-1]
    ours, theirs = (np.loadtxt(folder / side).sum() for side in sides)
    print(f"{VISITS} visits in {ours:.0f} s against {MATCH_VISITS} in {theirs:.0f} s: {result}")


if __name__ == "__main__":
    run_parts(outputs, b28, rounding, analyze, match)
