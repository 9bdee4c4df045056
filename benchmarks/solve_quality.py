"""`solve` on problems with known answers. Name the parts to run, or none for all:

    python benchmarks/solve_quality.py [shapes] [kos] [open_positions] [graded]

The solver was tuned on every other file of each set, in the order of their names. The rest are
"held out".
"""

import time
from pathlib import Path

from common import KOSUMI, run
from go_data import GO, run_parts, table

from kosumi.app.go.life.problem import Answer, group_at_stake, second_opinion
from kosumi.app.go.solving import solver_for
from kosumi.engine.limits import SOLVER_NODES, SOLVER_SECONDS
from kosumi.engine.points import BLACK, WHITE, from_gtp, sgf
from kosumi.engine.records.game import read_games
from kosumi.engine.replay import replay

FOLDER = GO / "problems"
QUESTIONS = table(FOLDER / "ANSWERS.tsv")
COLORS = {"B": BLACK, "W": WHITE}
LIMITS = (SOLVER_NODES, SOLVER_SECONDS, second_opinion)


def ask(row):
    """Whether the status is right, whether it is proven, whether each first move that is on record
    is right, and the slowest search with its arguments."""
    [game, *_] = read_games(FOLDER / row["sgf"])
    position, target = replay(game, int(row["moves"]))[-1], from_gtp(row["target"], game.size)
    is_right, is_proven, moves, times = True, True, [], []
    for side in COLORS if row["to_move"] == "either" else [row["to_move"]]:
        start = time.perf_counter()
        solution = solver_for(position, game.size, target, *LIMITS).solve(COLORS[side])
        where = (FOLDER / row["sgf"], "--move", row["moves"], "--group", row["target"])
        times.append((time.perf_counter() - start, (*where, "--to-play", side)))
        is_owner = side == row["colour"]
        wanted = row["status"].replace("critical", "alive" if is_owner else "dead")
        is_right &= solution.status.replace("seki", "alive") == wanted
        is_proven &= solution.is_proven
        if accepted := row["live" if is_owner else "kill"].split():
            moves.append(
                Answer(position, game.size, target, COLORS[side], solution).move in accepted
            )
    return is_right, is_proven, moves, max(times)


def report(label, rows):
    right, proven, moves, times = zip(*map(ask, rows), strict=True)
    first = [move for some in moves for move in some]
    gnugo = sum(row["gnugo_fails"] == "no" for row in rows)
    print(f"{label}: status {sum(right)} of {len(rows)} (GNU Go passes {gnugo}),", end=" ")
    proofs = [is_right for is_right, is_proven in zip(right, proven, strict=True) if is_proven]
    print(f"proofs right {sum(proofs)} of {len(proofs)},", end=" ")
    print(f"first move {sum(first)} of {len(first)}", flush=True)
    return max(times)[1]


def report_halves(label, rows):
    tuned = sorted({row["sgf"] for row in rows})[::2]
    slowest = [
        report(f"{label}, {half}", [row for row in rows if (row["sgf"] in tuned) == is_tuned])
        for half, is_tuned in (("held out", False), ("tuned on", True))
    ]
    seconds = max(run(KOSUMI, "solve", *arguments).seconds for arguments in slowest)
    print(f"the slowest, as a whole process: {seconds:.1f} s")


def shapes():
    report_halves(
        "shapes", [r for r in QUESTIONS if r["suite"] == "ld_owl" and r["status"] != "ko"]
    )


def kos():
    report("kos", [row for row in QUESTIONS if row["suite"] == "ld_owl" and row["status"] == "ko"])


def open_positions():
    report_halves("open positions", [row for row in QUESTIONS if row["suite"] != "ld_owl"])


def leads_to_a_right_answer(node):
    is_right = "".join(node.properties.get("C", [])).lower().startswith(("correct", "also correct"))
    return is_right or any(map(leads_to_a_right_answer, node.children))


def graded():
    """The held-out half, with no group named. Not all of these are about life and death."""
    games = read_games(FOLDER / "gogameguru.tar.xz")
    for grade in ("easy", "intermediate", "hard"):
        chosen = sorted((g for g in games if grade in Path(g.file).name), key=lambda g: g.file)
        right = 0
        for game in chosen[1::2]:
            position, color = replay(game, 0)[0], game.first_player
            target = group_at_stake(None, position, game.size, color)
            if target is None:
                continue
            solution = solver_for(position, game.size, target, *LIMITS).solve(color)
            move = Answer(position, game.size, target, color, solution).move
            right += move is not None and any(
                [sgf(from_gtp(move, game.size), game.size)] in node.properties.values()
                for node in filter(leads_to_a_right_answer, game.root.children)
            )
        print(f"{grade}: first move {right} of {len(chosen[1::2])}", flush=True)


if __name__ == "__main__":
    run_parts(shapes, kos, open_positions, graded)
