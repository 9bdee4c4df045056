"""How good the network and the verdicts are. Name the parts to run, or none for all:

python benchmarks/go_quality.py [moves] [master] [logs]
"""

from collections import Counter
from statistics import fmean

from common import KOSUMI, run
from go_data import GO, held_back_games, run_parts, table


def moves():
    games = run(KOSUMI, "predict", *held_back_games(), "--json").objects()
    pairs = [pair for game in games for pair in zip(game["played"], game["top"], strict=True)]
    first, five = (
        fmean(move == top[0] for move, top in pairs),
        fmean(move in top for move, top in pairs),
    )
    print(
        f"{len(games)} test games, {len(pairs)} positions: "
        f"first choice {first:.1%}, top five {five:.1%}"
    )


def count_winners(label, arguments):
    rows = table(GO / "master60" / "LOGS.tsv")
    reviews = run(
        KOSUMI, "analyze", "--json", *map(arguments, rows), *["--log"] * (label == "logs")
    ).objects()
    right, missed = Counter(), []
    for row, review in zip(rows, reviews, strict=True):
        right.update(
            name for name, side in review["overall"]["methods"].items() if side == row["winner"]
        )
        missed += [row["sgf"]] * (review["overall"]["favours"] != row["winner"])
    print(
        f"winners named in the {len(rows)} Master {label}: {dict(right)}; default missed {missed}"
    )


def master():
    count_winners("games", lambda row: GO / "master60" / row["sgf"])


def logs():
    count_winners("logs", lambda row: GO / "master60-logs" / row["log"])


if __name__ == "__main__":
    run_parts(moves, master, logs)
