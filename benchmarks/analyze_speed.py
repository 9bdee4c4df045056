"""`analyze` on 250 moves at 64 visits, beside KataGo's b6 net. Needs `katago` on the PATH."""

import json
import sys
import tempfile
import time

from common import DATA, KOSUMI, median_run, run

from kosumi.app.go.analysis.analyst import Analyst
from kosumi.app.go.analysis.facts import game_facts
from kosumi.app.go.analysis.review import Review
from kosumi.app.go.analysis.ruleset import Ruleset
from kosumi.app.go.engines import EngineChoice, open_engine
from kosumi.base.threads import cores
from kosumi.engine.katago import KataGo, packaged_net, position_query
from kosumi.engine.records.game import read_games
from kosumi.engine.replay import replay, step_array

GAME, MOVES, VISITS = DATA / "go" / "leesedol5" / "5.sgf", 250, 64


def katago_seconds():
    [game] = read_games(GAME)
    query = position_query(step_array(game)[:MOVES], game.size, game.area_komi)
    query |= {"analyzeTurns": [*range(MOVES + 1)], "maxVisits": VISITS, "includeOwnership": True}
    start = time.perf_counter()
    with KataGo("katago", packaged_net("katago"), cores()) as katago:
        visits = [reply["rootInfo"]["visits"] for _, reply in katago.analyse([query])]
    assert len(visits) == MOVES + 1
    return time.perf_counter() - start


def stages():
    """Seconds for each stage of one analysis, in a process that has done none before."""
    seconds = {}

    def timed(name, work):
        start = time.perf_counter()
        result = work()
        seconds[name] = time.perf_counter() - start
        return result

    [game] = read_games(GAME)
    positions = timed("start numba", lambda: replay(game, MOVES))
    rules = timed("load rules", Ruleset)
    analyst = Analyst(open_engine(EngineChoice()), rules.budget, VISITS)
    searched = timed("search, check and make facts", lambda: analyst.search(game, positions)[0])
    timed("make facts", lambda: game_facts(searched))
    result = timed("run rules", lambda: rules.run(searched.facts))
    timed("read results", Review(game.file, rules, result, searched).to_json)
    return seconds


def main():
    command = [KOSUMI, "analyze", GAME, "--until", MOVES]
    with tempfile.TemporaryDirectory() as folder:
        first = run(*command, "--out", folder, NUMBA_CACHE_DIR=folder)
        run(*command, "--visits", 1)
        ours, with_report = median_run(*command, "--json"), median_run(*command, "--out", folder)
    theirs = katago_seconds()
    print(f"{cores()} cores; Kosumi's times are medians of three whole processes")
    print(f"KataGo b6: {theirs:.1f} s")
    for name, one in (("--json", ours), ("--out", with_report)):
        speed = f"{theirs / one.seconds:.1f} times faster"
        print(f"analyze {name}: {one.seconds:.1f} s, {one.megabytes:.0f} MB, {speed}")
    [seconds] = median_run(sys.executable, __file__, "stages").objects()
    print("stages:", ", ".join(f"{name} {spent:.2f} s" for name, spent in seconds.items()))
    in_rules = seconds["load rules"] + seconds["run rules"]
    print(f"loading and running the rules: {in_rules / ours.seconds:.1%} of analyze --json")
    each = (seconds["make facts"] + seconds["run rules"]) / (MOVES + 1)
    print(f"a position's facts and rules: {1000 * each:.1f} ms")
    compiling = first.seconds - with_report.seconds
    print(f"first run: {compiling:.0f} s more, saying {first.errors.splitlines()[0]!r}")


if __name__ == "__main__":
    print(json.dumps(stages())) if sys.argv[1:] == ["stages"] else main()
