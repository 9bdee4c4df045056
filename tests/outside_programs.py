"""Small programs that stand in for outside engines, and misbehave as told."""

import os
import shlex
import sys
import time
from pathlib import Path

# Plays the words of its first argument in each game, and then passes. `die` and `hang` do so.
_GTP = """
import os, subprocess, sys, time
script, dead, cleanup = sys.argv[1:4]
open(sys.argv[0] + ".pids", "a").write(f"{os.getpid()} ")
for line in sys.stdin:
    name, *arguments = line.split()
    answer = {"name": "Scripted", "version": "1", "final_status_list": dead}.get(name, "")
    if name == "clear_board":
        moves, last_moves = script.split(), cleanup.split()
    elif name == "known_command":
        answer = "true" if cleanup else "false"
    elif "genmove" in name:
        source = moves if name == "genmove" else last_moves
        answer = source.pop(0) if source else "pass"
    if answer == "slow":
        time.sleep(2.1)
        answer = "pass"
    if answer == "die":
        sys.exit("out of cheese")
    if answer == "hang":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        open(sys.argv[0] + ".pids", "a").write(f"{child.pid} ")
        time.sleep(60)
    print("=", answer, end="\\r\\n\\r\\n", flush=True)
"""

# Answers as KataGo does, last turn first, for the first 6 turns. It then does as `FAULT` says.
_KATAGO = """
import json, os, sys, time
open(sys.argv[0] + ".pids", "a").write(f"{os.getpid()} ")
for line in sys.stdin:
    query = json.loads(line)
    print(json.dumps({"id": query["id"], "warning": "unexpected field"}))
    for turn in reversed(query.get("analyzeTurns", [0])[:6]):
        info = {"winrate": turn / 10, "scoreLead": turn, "visits": 3}
        moves = [{"move": "A9", "pv": ["A9", "pass"], **info}]
        found = {"rootInfo": info, "moveInfos": moves, "ownership": [0] * 81}
        print(json.dumps({"id": query["id"], "turnNumber": turn, **found}), flush=True)
    FAULT
"""


def scripted(folder, moves="", dead="", cleanup=""):
    """The command of a GTP program."""
    (folder / "program").write_text(_GTP)
    return shlex.join([sys.executable, "-IS", str(folder / "program"), moves, dead, cleanup])


def faulty_katago(folder, fault):
    (folder / "program").write_text(f"#!{sys.executable} -IS\n{_KATAGO.replace('FAULT', fault)}")
    (folder / "program").chmod(0o755)
    return folder / "program"


def survivors(folder):
    """Those of the folder's programs, and of their children, that still run."""

    def is_running(pid):
        try:
            os.kill(pid, 0)
            return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return False

    started, end = list(map(int, (folder / "program.pids").read_text().split())), time.time() + 5
    while (running := list(filter(is_running, started))) and time.time() < end:
        time.sleep(0.05)
    return running
