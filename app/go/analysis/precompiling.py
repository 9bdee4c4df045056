"""On a first run the tactical searches compile in a second process, while this one searches.

numba compiles one function at a time, and the two parts take about as long as each other.
"""

import atexit
import subprocess
import sys
from functools import cache
from typing import Any

from numba.core import event

_children: list["subprocess.Popen[bytes]"] = []


@cache
def when_anything_compiles() -> None:
    class Starter(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            if not _children:
                command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
                _children.append(subprocess.Popen(command, stdin=nowhere, stderr=nowhere))
                atexit.register(_children[0].kill)

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Starter())


def wait() -> None:
    """If the other process fails, this one compiles what it needs as usual."""
    for child in _children:
        child.wait()


if __name__ == "__main__":
    from kosumi.engine.board import empty_position
    from kosumi.engine.tactics.survey import QUICK, survey

    survey(empty_position(9)[None], 9, QUICK)
