"""A run split by case on two local Dask workers, each with less memory than the input takes."""

import filecmp
import os
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
from common import KOSUMI, run
from distributed import Client, LocalCluster

ROWS, WORKER_MEGABYTES = 40_000_000, 400
RULES = """.decl reading(machine: symbol, t: number, heat: number) .input reading
    .decl alarm(machine: symbol, t: number) .decl peak(machine: symbol, heat: number)
    .output alarm, peak
    alarm(m, t) :- reading(m, t, h), h > 995, reading(m, u, g), g > 995, u > t, u <= t + 20.
    peak(m, h) :- reading(m, _, _), h = max g : { reading(m, _, g) }."""
FACTS = f"""copy (select 'machine ' || i % 5000, i // 5000, hash(i) % 1000 from range({ROWS}) t(i))
    to '{{}}' (delimiter '\t', header false)"""


def kill_a_busy_worker(client, running):
    """Once it has finished some parts. Returns whether that was before the run ended."""

    def progress(dask_worker):
        return dask_worker.state.executed_count, dask_worker.state.executing_count, os.getpid()

    worker = min(client.nthreads())
    before = client.run(progress)[worker][0]
    while not running.done():
        finished, busy, process = client.run(progress)[worker]
        if busy and finished >= before + 10:
            os.kill(process, signal.SIGKILL)
            return True
        time.sleep(0.05)
    return False


def main(folder):
    (folder / "rules.dl").write_text(RULES)
    duckdb.sql(FACTS.format(folder / "reading.facts"))
    megabytes = (folder / "reading.facts").stat().st_size / 2**20
    assert megabytes > WORKER_MEGABYTES
    print(f"{ROWS:,} rows in {megabytes:.0f} MB; a worker may use {WORKER_MEGABYTES} MB")

    def measure(name, *flags):
        done = run(KOSUMI, "run", folder / "rules.dl", "-F", folder, "-D", folder / name, *flags)
        for file in (folder / "whole").iterdir():
            assert file.stat().st_size
            assert filecmp.cmp(file, folder / name / file.name, shallow=False), name
        print(f"{name}: {done.seconds:.1f} s, and {done.megabytes:.0f} MB for the command")

    measure("whole")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, memory_limit=WORKER_MEGABYTES * 2**20, **local) as cluster,
        Client(cluster) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        flags = ("--partition", "machine", "--scheduler", cluster.scheduler_address)
        measure("two workers", *flags)
        running = pool.submit(measure, "one of them killed", *flags)
        assert kill_a_busy_worker(client, running)
        running.result()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
