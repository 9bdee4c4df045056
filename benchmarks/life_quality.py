"""How well life is judged. Name the parts to run, or none for all:

    python benchmarks/life_quality.py [dead] [calibration] [player]

They need `gnugo` and `katago` on the PATH. `calibration` draws build/calibration.svg.
"""

import random
import re
from pathlib import Path
from statistics import fmean

import matplotlib
import numpy as np
from common import KOSUMI, ROOT, run
from go_data import GO, WORK, held_back_games, referee, run_parts, table
from matplotlib.figure import Figure

from kosumi.app.go.life.judge import Judgement, shipped
from kosumi.app.go.life.opinions import opinion_facts, shipped_network
from kosumi.app.go.life.player import choose_move
from kosumi.app.go.play.client import GtpClient
from kosumi.app.go.play.state import GameState
from kosumi.engine.board import neighbour_table
from kosumi.engine.geometry import geometry
from kosumi.engine.katago import position_query
from kosumi.engine.points import BLACK, PASS, WHITE
from kosumi.engine.records.game import read_games
from kosumi.engine.replay import replay, step_array
from kosumi.engine.tactics.facts import board_facts
from kosumi.engine.tactics.survey import THOROUGH

COUNTED_GAMES, MOVES_APART, PLAYED_GAMES = 60, 60, 50


def dead():
    """The rules were tuned on every other game, in the order of their names."""
    rows = sorted(table(GO / "scored" / "DEAD.tsv"), key=lambda row: row["file"])
    files = [Path(WORK.name, "unmarked", row["file"]) for row in rows]
    files[0].parent.mkdir()
    for file in files:
        marked = (GO / "scored" / file.name).read_bytes()
        file.write_bytes(re.sub(rb"\b(TB|TW|RE)(\s*\[[^\]]*\])+", b"", marked))
    found = {
        name: [one["dead"] for one in run(KOSUMI, "life", "--json", *flags, *files).objects()]
        for name, flags in (("default", []), ("--no-network", ["--no-network"]))
    }
    with GtpClient("gnugo --mode gtp --level 10", timeout=900) as gnugo:
        found["GNU Go"] = []
        for file in files:
            gnugo.send(f"loadsgf {file}")
            found["GNU Go"].append(gnugo.send("final_status_list dead").split())
    for name, lists in found.items():
        right = [set(a) == set(row["dead"].split()) for a, row in zip(lists, rows, strict=True)]
        print(
            f"{name}: {sum(right[1::2])} of {len(right[1::2])} untuned games exactly right,",
            end=" ",
        )
        print(f"and {sum(right[::2])} of {len(right[::2])} tuned on")


def calibration():
    """A group survived if KataGo gives most of its points to its colour at the count."""
    games = (game for file in held_back_games() for game in read_games(file))
    counted = [g for g in games if g.size == 19 and re.match(r"[BW]\+\d", g.header.get("RE", ""))]
    counted = [game for game in counted if len(game.moves) > 200][:COUNTED_GAMES]
    queries = [position_query(step_array(game), 19, game.area_komi) for game in counted]
    with referee() as katago:
        ends = dict(katago.analyse(q | {"maxVisits": 4, "includeOwnership": True} for q in queries))
    network, rows = shipped_network(), []
    for index, game in enumerate(counted):
        if "ownership" not in ends[index]:
            continue
        final = np.array(ends[index]["ownership"])
        for position in replay(game)[30 + index % MOVES_APART :: MOVES_APART]:
            opinions = opinion_facts(network, position, 19, game.area_komi)
            owners = opinions["ownership"]["#2"]
            facts = board_facts(position[None], 19, geometry(position[None], 19), THOROUGH)
            with_network = facts | opinions
            default, alone = (
                Judgement(position, 19, shipped().run(f)) for f in (with_network, facts)
            )
            # Without the network the stones may be grouped otherwise.
            by_rules = {stone: group.degree for group in alone.groups for stone in group.stones}
            for group in default.groups:
                sign = 1 if group.color == "B" else -1
                owned, survived = (sign * o[group.stones].mean() for o in (owners, final))
                unaided = fmean(by_rules[stone] for stone in group.stones)
                rows.append((group.degree, unaided, (1 + owned) / 2, survived > 0))
    *degrees, survived = np.array(rows).T
    names = ("default", "--no-network", "the network's ownership alone")
    scores = [np.mean((degree - survived) ** 2) for degree in degrees]
    print(f"{len(rows)} groups in {len(counted)} test games. Brier scores:", end=" ")
    print(", ".join(f"{name} {score:.4f}" for name, score in zip(names, scores, strict=True)))
    _draw(names, degrees, survived)


def _draw(names, degrees, survived):
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "kosumi"})
    figure = Figure(figsize=(5.2, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name, degree in zip(names, degrees, strict=True):
        tenth = np.minimum(degree * 10, 9).astype(int)
        bins = [tenth == k for k in range(10) if (tenth == k).sum() >= 30]
        means = [(degree[chosen].mean(), survived[chosen].mean()) for chosen in bins]
        axes.plot(*zip(*means, strict=True), "o-", label=name)
    axes.set(xlabel="Degree of life", ylabel="Share of such groups that survived")
    axes.legend(frameon=False)
    (ROOT / "build").mkdir(exist_ok=True)
    figure.savefig(ROOT / "build" / "calibration.svg", metadata={"Date": None, "Creator": None})


def player():
    """Random moves, but into no own eye. Every stone left on the board counts as alive."""
    leads = []
    for seed in range(PLAYED_GAMES):
        state, lot, ours = GameState(9, 7.5), random.Random(seed), (BLACK, WHITE)[seed % 2]
        while not state.is_over and len(state.moves) < 400:
            color, allowed = state.to_play, state.allowed(state.to_play)
            if color == ours:
                state.play(color, choose_move(state.position, allowed.__getitem__))
                continue
            beside = np.append(state.stones, color)[neighbour_table(9)]
            points = np.flatnonzero(allowed & (beside != color).any(axis=1)).tolist()
            state.play(color, lot.choice(points or [PASS]))
        leads.append(state.score([]) * (1 if ours == BLACK else -1))
    print(f"against random moves: won {sum(lead > 0 for lead in leads)} of {len(leads)},", end=" ")
    print(f"by {fmean(leads):.0f} points on average and {min(leads)} at least")


if __name__ == "__main__":
    run_parts(dead, calibration, player)
