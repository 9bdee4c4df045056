"""FML-2 tuned on Master logs 1 to 40 toward the stronger engine, and tested on the rest."""

import csv
import tempfile
from pathlib import Path

from common import DATA, KOSUMI, ROOT, run

INPUTS = ("BSN", "WSN", "BWR", "WWR", "BTMR", "WTMR")


def write_examples(logs, path):
    """The output runs from Black's end, 0, to White's, 100."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*INPUTS, "CGS"])
        for log in logs:
            for row in csv.DictReader(log.read_text().splitlines()):
                cells = [row[f"D{name}"] for name in INPUTS]
                if all(cells) and row["EBWR"]:
                    writer.writerow([*cells, 100 * (1 - float(row["EBWR"]))])
    return path


with tempfile.TemporaryDirectory() as name:
    folder, logs = (
        Path(name),
        [DATA / "go" / "master60-logs" / f"GameDataG{n}.csv" for n in range(1, 61)],
    )
    fitted = write_examples(logs[:40], folder / "fit.csv")
    held_out = write_examples(logs[40:], folder / "test.csv")
    system = ROOT / "rulesets" / "go" / "fml2.fml"
    done = run(
        KOSUMI, "tune", system, fitted, "--test", held_out, "-o", folder / "out.fml", "--json"
    )

[report] = done.objects()
before, after = (report[when]["CGS"] / 100**2 for when in ("before", "after"))
print(f"{report['rows']} rows to fit and {report['held_out']} held out; {done.seconds:.0f} s")
print(f"squared error: {before:.4f} before, {after:.4f} after, {after / before - 1:+.1%}")
