"""Timing whole processes, and finding the data."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
KOSUMI = str(Path(sys.executable).with_name("kosumi"))


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str
    errors: str

    def objects(self):
        return [json.loads(line) for line in self.output.splitlines()]


def run(*command, **environment):
    """Wall time and peak memory of a process, from its start to its exit."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=errors, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command[0]} failed:\n{errors.read()}")
        return Run(seconds, usage.ru_maxrss / 1024, output.read(), errors.read())


def median_run(*command, times=3):
    return sorted(run(*command) for _ in range(times))[times // 2]
