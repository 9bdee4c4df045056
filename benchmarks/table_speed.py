"""Reading and writing tables, beside numpy and DuckDB. Name the parts to run, or none for all.

Needs duckdb and pyarrow. Both sides use every core that they can.
"""

import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from common import KOSUMI, ROOT, run
from pyarrow import csv, parquet

from kosumi.kernel import load, load_fml

RULES = ".decl r(machine: symbol, taken: number, value: float)"


def best(work, times=3):
    """The least wall time, and the least CPU time."""
    found = []
    for _ in range(times):
        start = time.perf_counter(), time.process_time()
        work()
        found.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return np.min(found, axis=0)


def compare(name, ours, peer, theirs):
    ours, theirs = best(ours), best(theirs)
    print(
        f"{name}: {ours[0]:.2f} s, {peer} {theirs[0]:.2f} s, {ours[0] / theirs[0]:.1f} times;"
        f" by CPU time {ours[1]:.2f} s and {theirs[1]:.2f} s"
    )


def readings(count):
    chance = np.random.default_rng(0)
    machines = pa.array([f"machine-{n}" for n in range(10_000)])
    values = chance.integers(0, 10**5, count) / 100
    columns = [machines.take(chance.integers(0, 10_000, count)), np.arange(count), values]
    return pa.table(columns, ["machine", "taken", "value"])


def into_duckdb(source):
    with duckdb.connect() as database:
        database.execute(f"CREATE TABLE r AS FROM '{source}'")


def from_parquet(folder):
    """Into a relation, which is a set, and into a table of DuckDB, which is not."""
    parquet.write_table(readings(10_000_000), path := folder / "r.parquet")
    program = load(text=RULES)
    compare(
        "10M Parquet rows", lambda: program.run({"r": path}), "DuckDB", lambda: into_duckdb(path)
    )


def from_and_to_csv(folder):
    csv.write_csv(readings(3_000_000), path := folder / "r.csv")
    program, copy = load(text=RULES), folder / "copy.csv"
    compare("3M CSV rows in", lambda: program.run({"r": path}), "DuckDB", lambda: into_duckdb(path))
    result, table = program.run({"r": path}), duckdb.read_csv(path)
    table.to_table("r")
    query = f"COPY (FROM r ORDER BY ALL) TO '{copy}'"
    compare("sorted and out", lambda: result.to_csv("r", copy), "DuckDB", lambda: duckdb.sql(query))


def infer(folder):
    """The whole process, beside the reading alone."""
    system = load_fml(fml := ROOT / "rulesets" / "go" / "fml2.fml")
    rows = np.random.default_rng(0).random((3_000_000, 6)) * [v.high for v in system.model.inputs]
    table = pa.table(list(rows.round(4).T), system.inputs)
    csv.write_csv(table, path := folder / "in.csv")
    with (folder / "out.csv").open("w") as output:
        ours = min(run(KOSUMI, "infer", fml, path, output=output) for _ in range(2))
    theirs = best(lambda: np.loadtxt(path, delimiter=",", skiprows=1), 2)[0]
    print(
        f"infer on 3M rows: {ours.seconds:.2f} s and {ours.megabytes:.0f} MB,"
        f" numpy.loadtxt {theirs:.2f} s, {ours.seconds / theirs:.1f} times"
    )


if __name__ == "__main__":
    for part in (from_parquet, from_and_to_csv, infer):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary))
