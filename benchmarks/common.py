"""Timing whole processes, and finding the data. Needs GNU time."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
KOSUMI = str(Path(sys.executable).with_name("kosumi"))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str
    errors: str

    def objects(self):
        return [json.loads(line) for line in self.output.splitlines()]


def run(*command, output=subprocess.PIPE, patience=None, **environment):
    """Wall time and peak memory of a process, or None if it takes `patience` seconds."""
    # A child's peak starts from its parent's size, so a small program stands between the two.
    measured = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    if patience:
        measured = ["timeout", str(patience), *measured]
    start = time.perf_counter()
    done = subprocess.run(
        measured, stdout=output, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    )
    seconds = time.perf_counter() - start
    if patience and done.returncode == 124:
        return None
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return Run(seconds, int(done.stderr.split()[-1]) / 1024, done.stdout, done.stderr)


def median_run(*command, times=3):
    return sorted(run(*command) for _ in range(times))[times // 2]
