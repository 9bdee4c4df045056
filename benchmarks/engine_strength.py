"""The engines' speed and strength. Name the parts to run:

    python benchmarks/engine_strength.py [playouts] [visits] [profile] [choices] [winners]
                                         [mogo] [bare] [gnugo] [b6]

The last four are matches, kept in build/matches, from where a stopped one goes on.
`katago` and `gnugo` must be on the PATH. `choices` and `winners` use the test split.
"""

import cProfile
import json
import os
import shlex
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path
from pstats import Stats
from statistics import fmean, median

import numpy as np
from common import DATA, KOSUMI, ROOT, run
from go_data import held_back_games

from kosumi.app.go.engines import EngineChoice, open_engine
from kosumi.app.go.play.state import GameState
from kosumi.base.threads import cores
from kosumi.engine.katago import B6, B10, KataGo, packaged_net, position_query
from kosumi.engine.network.runtime import Network
from kosumi.engine.points import gtp
from kosumi.engine.records.game import read_games
from kosumi.engine.replay import replay, step_array
from kosumi.engine.search import Search

NETS = {"b6": B6, "b10": B10}
GNUGO = "gnugo --mode gtp --level 10 --chinese-rules --positional-superko"
OPENINGS = ("--openings", DATA / "go" / "master60", "--opening-moves", 6)


def playouts():
    """Whole searches from the empty board, where playouts are longest, by the processor's time."""
    for size, count in ((9, 10_000), (19, 3_000)):
        with open_engine(EngineChoice("mogo", threads=1)) as engine:
            question, rates = GameState(size).question(), []
            for _ in range(6):
                start = time.process_time()
                list(engine.think(question, count))
                rates.append(count / (time.process_time() - start))
        print(f"mogo, {size}x{size}: {median(rates[1:]):,.0f} playouts a second for a core")


def visits():
    """Reading 16 positions of a game at 64 visits, by the processor's time and less the start.

    Both sides reuse what they can from one position to the next.
    """
    [game] = read_games(DATA / "go" / "master60" / "01.sgf")
    positions, rates = replay(game, 75)[60:], {}
    later = replace(game, steps=game.steps[60:])

    def seconds(choice, count, visits):
        start = sum(os.times()[:4])
        with open_engine(choice) as engine:
            engine.read_game(later, positions[:count], visits)
        return sum(os.times()[:4]) - start

    engines = {"b6": EngineChoice("katago", threads=1), "Kosumi": EngineChoice(threads=1)}
    for name, choice in engines.items():
        seconds(choice, 2, 1)
        spent = median(seconds(choice, None, 64) - seconds(choice, 1, 1) for _ in range(3))
        rates[name] = 64 * len(positions) / spent
        print(
            f"{name}: {rates[name]:,.0f} visits a second, {rates[name] / rates['b6']:.1f} times b6"
        )


def profile():
    """Where the search of a whole game spends its time, on one thread."""
    [game] = read_games(DATA / "go" / "leesedol5" / "5.sgf")
    positions, played = replay(game), [move.point for move in game.moves]
    search, profiler = Search(Network(device="cpu"), 19, game.area_komi, 64), cProfile.Profile()
    search.read_game(positions[:3], played, 1)
    threading.setprofile(lambda *_: profiler.enable())
    start = time.perf_counter()
    readings = search.read_game(positions, played, 1)
    seconds = time.perf_counter() - start
    threading.setprofile(None)
    spent = {(Path(f).name, name): row[3] for (f, _, name), row in Stats(profiler).stats.items()}
    whole, layers = spent["runtime.py", "evaluate"], spent["trunk.py", "__call__"]
    count = sum(move.simulations for reading in readings for move in reading.candidates)
    print(f"{count:,} visits in {seconds:.1f} s: the network's layers take {layers / seconds:.0%},")
    print(f"and with its inputs and outputs {whole / seconds:.0%}")


def choices():
    """The first choice with no search, in every tenth test game. KataGo gets every tenth move."""
    files = held_back_games()[::10]
    games = [read_games(file)[0] for file in files]
    for weights, turns in product(([], ["--weights", "strong"]), (1, 8)):
        by_game = [
            [top[0] == move for top, move in zip(game["top"], game["played"], strict=True)]
            for game in _on_every_core(files, "predict", *weights, "--symmetries", turns)
        ]
        for moves in (slice(None), slice(5, None, 10)):
            hits = [hit for game in by_game for hit in game[moves]]
            print(f"{len(hits)} positions: {weights}, {turns} symmetries {fmean(hits):.1%}")
    for name, net in NETS.items():
        queries = [
            position_query(step_array(game), game.size, game.area_komi)
            | {"analyzeTurns": list(range(5, len(game.moves), 10))}
            | {"maxVisits": 1, "includePolicy": True}
            | {
                "overrideSettings": {"ignorePreRootHistory": False}
            }  # As ours, it sees the last moves.
            for game in games
        ]
        with KataGo("katago", packaged_net("katago", net), cores()) as katago:
            hits = [
                _likeliest(reply["policy"], games[i].size)
                == gtp(games[i].moves[reply["turnNumber"]].point, games[i].size)
                for i, reply in katago.analyse(queries)
                if "error" not in reply
            ]
        print(f"{len(hits)} positions: KataGo's {name} {fmean(hits):.1%}")


def _on_every_core(files, *command):
    shares = [files[first :: cores()] for first in range(cores())]
    with ThreadPoolExecutor(len(shares)) as pool:
        runs = pool.map(lambda some: run(KOSUMI, *command, "--json", *some), shares)
        return [game for done in runs for game in done.objects()]


def _likeliest(policy, size):
    point = int(np.argmax(policy))
    return "pass" if point == size * size else gtp(point, size)


def winners():
    """Whom `analyze --visits 8` favours at the end, in the first test games of each kind."""
    results = {file: read_games(file)[0].header.get("RE", "") for file in held_back_games()}
    for kind, marks, count in (("resignation", "R", 400), ("counting", "0123456789", 150)):
        files = [
            file
            for file, result in results.items()
            if result[:2] in ("B+", "W+") and result[2:3] in tuple(marks)
        ][:count]
        reviews = _on_every_core(files, "analyze", "--visits", 8, "--threads", 1)
        right = [r["overall"]["favours"] == r["game"]["result"][0] for r in reviews]
        print(f"{len(right)} games won by {kind}: the winner is favoured in {sum(right)}")


def ours(*options):
    return shlex.join([KOSUMI, "gtp", "--threads", "1", *map(str, options)])


def match(name, first, second, games, *options):
    command = [KOSUMI, "match", first, second, "--games", games, "--json", *options]
    command += ["--out", ROOT / "build" / "matches" / name, "--engine-timeout", 900]
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True)
    print(name, json.loads(done.stdout.splitlines()[-1]))


def mogo():
    match("mogo", ours("--engine", "mogo", "--visits", 10_000), GNUGO, 50, "--size", 9)


def bare():
    match("bare", ours("--visits", 200), ours("--visits", 0), 40, *OPENINGS)


def gnugo():
    match("gnugo", ours("--visits", 200), GNUGO, 20)


def b6():
    settings = {"maxTime": 0.25, "numSearchThreads": 1, "numEigenThreadsPerModel": 1}
    settings |= {"rules": "chinese", "ponderingEnabled": "false", "lagBuffer": 0}
    settings |= {"allowResignation": "true", "resignThreshold": -0.95, "resignConsecTurns": 3}
    settings |= dict.fromkeys(("logAllGTPCommunication", "logSearchInfo", "logToStderr"), "false")
    config = ROOT / "build" / "matches" / "b6.cfg"
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
    katago = ["katago", "gtp", "-config", str(config), "-model", str(packaged_net("katago"))]
    match("b6", ours("--move-time", 0.25), shlex.join(katago), 40, *OPENINGS)


if __name__ == "__main__":
    every = (playouts, visits, profile, choices, winners, mogo, bare, gnugo, b6)
    parts = {part.__name__: part for part in every}
    if not sys.argv[1:] or not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:]:
        parts[name]()
