"""How good the verdicts are. Name the parts to run, or none for all:

python benchmarks/go_quality.py [master] [logs]
"""

from collections import Counter

from common import KOSUMI, run
from go_data import GO, run_parts, table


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
    run_parts(master, logs)
