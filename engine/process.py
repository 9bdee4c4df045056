"""An outside program that is spoken to in lines, and that cannot hang us or outlive us."""

import os
import queue
import subprocess
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from kosumi.base.codes import Code
from kosumi.base.errors import error

_LONGEST_LINE = 2**24
_LINES_AHEAD = 4096
# Its input closes however we end, even by SIGKILL. It then ends its process group, which holds the
# program and whatever the program has started.
_WATCHDOG = ["/bin/sh", "-c", "read _; kill -9 0"]


class ChildProcess:
    """`title` names the program in errors, and `how_to_get` is the hint if it cannot start."""

    def __init__(self, command: Sequence[str], title: str, how_to_get: str = "") -> None:
        self.name, self._title = command[0], title
        self._watchdog = None
        pipe = subprocess.PIPE
        try:
            if os.name == "posix":
                self._watchdog = subprocess.Popen(_WATCHDOG, stdin=pipe, process_group=0)
            group = self._watchdog.pid if self._watchdog else None
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, process_group=group
            )
        except (OSError, ValueError) as problem:
            self._release_watchdog()
            cause = f"cannot start {title}: {getattr(problem, 'strerror', problem)}"
            raise error(Code.NOT_INSTALLED, self.name, cause, how_to_get) from None
        self.is_closed = False
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._incoming: queue.Queue[bytes] = queue.Queue(_LINES_AHEAD)
        self._log: deque[bytes] = deque(maxlen=1)
        self._logger = threading.Thread(
            target=self._keep_log, args=[self._process.stderr], daemon=True
        )
        self._logger.start()
        threading.Thread(target=self._write, args=[self._process.stdin], daemon=True).start()
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()

    def send(self, line: str) -> None:
        """Never blocks. If the program has ended, `receive` says so."""
        self._outgoing.put(line.encode(errors="replace") + b"\n")

    def receive(self, since: float, timeout: float) -> str:
        """The next line. The program is ended if none comes by `since` + `timeout` (monotonic)."""
        left = min(since + timeout - time.monotonic(), threading.TIMEOUT_MAX)
        line = b"" if self.is_closed else None
        if line is None and left > 0:
            with suppress(queue.Empty):
                line = self._incoming.get(timeout=left)
        if line:
            return line.decode(errors="replace").rstrip("\r\n")
        if line is None:
            self.close()
            cause = f"{self._title} gave no answer for {timeout:g} s"
            hint = "if it is only slow, raise --engine-timeout"
            raise error(Code.ENGINE_FAILED, self.name, cause, hint)
        self.close(grace=1)
        self._logger.join(1)
        last_words = "".join(f": {line.decode(errors='replace')[:300]}" for line in self._log)
        status = self._process.returncode
        how = f"by signal {-status}" if status < 0 else f"with status {status}"
        raise error(Code.ENGINE_FAILED, self.name, f"{self._title} stopped {how}{last_words}")

    def close(self, grace: float = 0) -> None:
        """Close the program's input, give it `grace` seconds to end by itself, and kill it."""
        self.is_closed = True
        self._outgoing.put(b"")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace)
        self._process.kill()
        self._release_watchdog()
        self._process.wait()

    def _release_watchdog(self) -> None:
        if self._watchdog and self._watchdog.returncode is None:
            self._watchdog.communicate()

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while line := self._outgoing.get():
                pipe.write(line)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        """To the very end, since a closed pipe would kill a program that is still finishing."""
        with pipe:
            while True:
                line = pipe.readline(_LONGEST_LINE)
                while not self.is_closed:
                    with suppress(queue.Full):
                        self._incoming.put(line, timeout=0.1)
                        break
                if not line:
                    return

    def _keep_log(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(_LONGEST_LINE):
                if line.strip():
                    self._log.append(line.strip())
