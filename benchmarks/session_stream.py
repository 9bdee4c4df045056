"""A session fed one event at a time through a window: the time of each, and the memory held.

    python benchmarks/session_stream.py [EVENTS]

Each event has a symbol of its own, so memory stays level only if symbols are let go too. A fresh
run on the rows in the window is the peer, and must give the same rows at the end.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from collections import deque
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from kosumi.kernel import load

RULES = """
.decl reading(id: symbol, machine: symbol, at: time, temperature: float)
.decl machine, waived(name: symbol)
.decl average(machine: symbol, temperature: float)
average(m, x) :- machine(m), x = mean y : reading(_, m, _, y).
.decl spike(id: symbol, machine: symbol)
spike(id, m) :- reading(id, m, _, y), y > 108.
.decl stop(machine: symbol)
stop(m) :- average(m, x), x > 77, spike(_, m), !waived(m).
"""
MACHINES, SPAN = [f"m{i}" for i in range(50)], timedelta(hours=1)


def resident_mb() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def main(events: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "plant.dl").write_text(RULES)
        program = load(path)
    fixed = {"machine": MACHINES, "waived": MACHINES[:5]}
    session, alarms = program.session(fixed), deque[object](maxlen=1)
    session.window("reading", "at", SPAN)
    session.subscribe("stop", lambda added, _: alarms.append(added))
    choose, start = random.Random(0), datetime(2026, 1, 1, tzinfo=UTC)
    seconds, recent = np.ones(events), deque[object](maxlen=SPAN.seconds)
    for i in range(events):
        at = start + timedelta(seconds=i)
        recent.append((f"event {i}", choose.choice(MACHINES), at, choose.uniform(40, 110)))
        before = time.thread_time()
        session.add({"reading": [recent[-1]]})
        seconds[i] = time.thread_time() - before
        if (i + 1) % (events // 10) == 0:
            median = np.median(seconds[i + 1 - events // 10 : i + 1]) * 1e3
            print(
                f"{i + 1:>9,} events: {resident_mb():5.0f} MB, median {median:.2f} ms", flush=True
            )
    fresh = []
    for _ in range(5):
        before = time.thread_time()
        result = program.run(fixed | {"reading": list(recent)})
        fresh.append(time.thread_time() - before)
    assert dict(result) == dict(session)
    median, slow, slowest = np.percentile(seconds, [50, 99, 100]) * 1e3
    print(f"CPU per event: median {median:.2f} ms, 99% {slow:.2f} ms, slowest {slowest:.0f} ms")
    print(f"a fresh run on the {len(recent):,} rows: {statistics.median(fresh) * 1e3:.1f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
