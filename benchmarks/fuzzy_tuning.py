"""The game's situation, from Darkforest's six inputs in the Master logs: FML-2, FML-2 tuned, and a
rule base induced from nothing. The target is the win rate of ELF OpenGo, a stronger engine. Logs 1
to 40 are learned from, and 41 to 60 measure.

A situation is one of five equal parts of the output's range. A game's winner is named by the
majority of its last five situations that are not the middle one.
"""

import csv
import tempfile
import warnings
from pathlib import Path

import numpy as np
from common import DATA, KOSUMI, ROOT, run
from go_data import table

from kosumi.kernel import load_fml

INPUTS = ("BSN", "WSN", "BWR", "WWR", "BTMR", "WTMR")


def examples(number):
    """The output runs from Black's end, 0, to White's, 100."""
    log = DATA / "go" / "master60-logs" / f"GameDataG{number}.csv"
    rows = []
    for row in csv.DictReader(log.read_text().splitlines()):
        cells = [row[f"D{name}"] for name in INPUTS]
        if all(cells) and row["EBWR"]:
            rows.append([*map(float, cells), 100 * (1 - float(row["EBWR"]))])
    return np.array(rows)


def situations(values):
    return np.digitize(values, [20, 40, 60, 80]) - 2


def report(name, rules, given):
    wanted = np.concatenate([game[:, -1] for game in games])
    error = np.mean((np.concatenate(given) - wanted) ** 2) / 100**2
    same = np.mean(situations(np.concatenate(given)) == situations(wanted))
    votes = [np.sign(own[own != 0][-5:]).sum() for own in map(situations, given)]
    named = sum(winners[n] == " WB"[np.sign(vote)] for n, vote in enumerate(votes, 41))
    print(f"{name:12} {rules:5} {error:13.4f} {same:14.1%} {named:10} of {len(games)}")


warnings.simplefilter("ignore")
winners = {int(row["log"][9:-4]): row["winner"] for row in table(DATA / "go/master60/LOGS.tsv")}
fitted, games = np.vstack([*map(examples, range(1, 41))]), [*map(examples, range(41, 61))]
print(f"{len(fitted)} rows to learn from and {sum(map(len, games))} held out")
with tempfile.TemporaryDirectory() as temporary:
    published = ROOT / "rulesets" / "go" / "fml2.fml"
    fit, test, tuned, induced = (Path(temporary, n) for n in ("a.csv", "b.csv", "a.fml", "b.fml"))
    for path, rows in ((fit, fitted), (test, np.vstack(games))):
        np.savetxt(path, rows, "%.10g", ",", header=",".join([*INPUTS, "CGS"]), comments="")
    tuning = run(KOSUMI, "tune", published, fit, "--test", test, "-o", tuned)
    inducing = run(KOSUMI, "induce", fit, "--goal", "CGS", "--held-out", "0", "-o", induced)
    print(f"tune took {tuning.seconds:.1f} s and induce {inducing.seconds:.1f} s")
    print(f"{'':12} rules squared error same situation winners named")
    report("the mean", 0, [np.full(len(game), fitted[:, -1].mean()) for game in games])
    for name, path in (("FML-2", published), ("FML-2 tuned", tuned), ("induced", induced)):
        system = load_fml(path)
        given = [system.infer(dict(zip(INPUTS, game.T, strict=False)))["CGS"] for game in games]
        report(name, len(system.model.rules), given)
