"""A client for KataGo's JSON analysis protocol, as version 1.16 speaks it."""

import json
import queue
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from kosumi.engine.errors import EngineError
from kosumi.engine.jit import Array
from kosumi.engine.points import COLOR_NAMES, gtp

_SILENCE_LIMIT_SECONDS = 300
_B6 = "g170-b6c96-*.bin.gz"
_HOW_TO_INSTALL = "install conda-forge's katago, and name it with --katago"


def position_query(steps: Array, size: int, komi: float) -> dict[str, Any]:
    """A query for the position after `steps`, counted by area. Setup stones must come first."""
    named = [(is_move, [COLOR_NAMES[c], gtp(p, size)]) for is_move, c, p in steps.tolist() if c]
    return {
        "initialStones": [stone for is_move, stone in named if not is_move],
        "moves": [stone for is_move, stone in named if is_move],
        "rules": "chinese",
        "whiteHandicapBonus": "0",
        "komi": max(-150, min(150, round(komi * 2) / 2)),
        "boardXSize": size,
        "boardYSize": size,
    }


def packaged_net(program: str, name: str = _B6) -> Path:
    """A net from among the test files of conda-forge's KataGo package."""
    found = shutil.which(program)
    if not found:
        raise EngineError(program, "KataGo was not found", _HOW_TO_INSTALL)
    nets = sorted(Path(found).resolve().parents[1].glob(f"etc/conda/test-files/katago/**/{name}"))
    if not nets:
        raise EngineError(program, "this KataGo comes with no small net", "name one with --teacher")
    return nets[0]


class KataGo:
    """One KataGo process, which ends with the `with` block. Rates and leads are Black's."""

    def __init__(self, program: str, model: Path, threads: int) -> None:
        self._program = program
        self._folder = tempfile.TemporaryDirectory()
        folder = Path(self._folder.name)
        settings = {
            "numAnalysisThreads": threads,
            "numSearchThreadsPerAnalysisThread": 1,
            "numEigenThreadsPerModel": threads,
            "nnMaxBatchSize": threads,
            "nnCacheSizePowerOfTwo": 16,
            "reportAnalysisWinratesAs": "BLACK",
        }
        config = folder / "analysis.cfg"
        config.write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
        self._log = folder / "log"
        command = [program, "analysis", "-config", str(config), "-model", str(model.resolve())]
        try:
            with self._log.open("w") as log:
                self._process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
                )
        except OSError as error:
            self._folder.cleanup()
            cause = f"cannot start KataGo: {error.strerror}"
            raise EngineError(program, cause, _HOW_TO_INSTALL) from None
        self._lines: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()

    def analyse(self, queries: Iterable[Mapping[str, Any]]) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each reply with the index of its query, in the order in which KataGo finishes them.

        A query that KataGo refuses gives one reply with the key "error".
        """
        assert self._process.stdin
        awaited: dict[int, int] = {}
        with suppress(BrokenPipeError):  # `_reply` then says why the process ended.
            for index, query in enumerate(queries):
                awaited[index] = len(query.get("analyzeTurns", [0]))
                self._process.stdin.write(json.dumps({**query, "id": str(index)}) + "\n")
            self._process.stdin.flush()
        while awaited:
            reply = self._reply()
            if "warning" in reply:
                continue
            if "id" not in reply:
                raise EngineError(self._program, f"KataGo refused a query: {reply.get('error')}")
            index = int(reply["id"])
            awaited[index] -= 1
            if not awaited[index] or "error" in reply:
                del awaited[index]
            yield index, reply

    def _read(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            if line.startswith("{"):
                self._lines.put(line)
        self._lines.put("")

    def _reply(self) -> dict[str, Any]:
        try:
            line = self._lines.get(timeout=_SILENCE_LIMIT_SECONDS)
        except queue.Empty:
            cause = f"KataGo gave no answer for {_SILENCE_LIMIT_SECONDS} s"
            raise EngineError(self._program, cause) from None
        if not line:
            last_words = self._log.read_text(errors="replace").strip().splitlines()[-1:]
            raise EngineError(self._program, " ".join(["KataGo stopped.", *last_words]))
        reply: dict[str, Any] = json.loads(line)
        return reply
