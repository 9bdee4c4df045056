"""The studio, through its API on loopback: `load`, `ability` for simulated players, or both."""

import asyncio
import json
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from common import DATA, ROOT
from websockets.asyncio.client import connect

from kosumi.engine.points import gtp
from kosumi.engine.records.game import parse_text

sys.path.insert(0, str(ROOT / "tests"))
from running_studio import Client, Server

RECORD = (ROOT / "samples" / "self-play.sgf").read_text()
WATCHERS, QUEUED, READERS = 50, 1000, 4
MOVES, SECONDS_A_MOVE, SECONDS_A_PAGE = 60, 1, 0.1
PLAYERS, PROBLEMS = 60, 30


def load(server):
    """Two people replay a 19x19 game, while others watch it and read pages."""
    owner, rival = server.owner, server.user("rival")
    users = [server.user(f"watcher {i}") for i in range(READERS)]
    made = (users[i % READERS].ok("POST", "tokens", {"label": "watching"}) for i in range(WATCHERS))
    tokens = [one["token"] for one in made]
    reviewed = owner.reviewed(RECORD, shared=True)
    owner.ok("POST", "matches", {"black": "owner", "white": "rival", "shared": True})
    owner.until("matches/1", lambda match: match["advice"])
    owner.upload(*(RECORD.replace("PB[", f"PB[{i} ") for i in range(QUEUED)), shared=True)
    owner.until("jobs", lambda queue: queue["jobs"][0]["progress"] > 0)
    pages = ["/", "/static/match.js", "/api/games?q=kosumi", "/api/jobs", "/api/matches"]
    pages += ["/api/matches/1", f"/api/games/{reviewed}/report", "/api/ability"]
    sent, seconds, errors = {}, defaultdict(list), []

    def timed(what, client, method, path, **more):
        start = time.perf_counter()
        response = client.request(method, server.url + path, **more)
        seconds[what].append(time.perf_counter() - start)
        errors.extend([response.text] * response.is_error)

    def play():
        for number, move in enumerate(parse_text(RECORD)[0].moves[:MOVES], 1):
            sent[number], body = time.perf_counter(), {"point": gtp(move.point, 19)}
            player = owner if number % 2 else rival
            timed("acknowledgement", player, "POST", "/api/matches/1/moves", json=body)
            time.sleep(max(sent[number] + SECONDS_A_MOVE - time.perf_counter(), 0))

    def read(client):
        while len(sent) < MOVES:
            for page in pages:
                timed(page, client, "GET", page)
                time.sleep(SECONDS_A_PAGE)

    async def watch(socket):
        seen, latest = set(), 0
        async for message in socket:
            event = json.loads(message)
            errors.extend(filter(None, [event.get("trouble")]))
            latest = event.get("number", latest)  # The coach speaks of the latest advice.
            if latest and event["type"] != "state":
                delay = time.perf_counter() - sent[latest]
                if (event["type"], latest) not in seen:
                    seconds[event["type"]].append(delay)
                if event.get("is_final"):
                    seconds["final advice"].append(delay)
                seen.add((event["type"], latest))
                if event["type"] == "say" and latest == MOVES:
                    return await socket.close()
        errors.append("a socket closed")

    async def together():
        address = f"ws://127.0.0.1:{server.port}/api/matches/1/socket"
        sockets = [
            await connect(
                address, additional_headers={"Authorization": f"Bearer {token}"}, proxy=None
            )
            for token in tokens
        ]
        readers = (asyncio.to_thread(read, one) for one in [owner, *users][:READERS])
        await asyncio.gather(*map(watch, sockets), *readers, asyncio.to_thread(play))

    asyncio.run(together())
    _print_table(seconds, pages)
    print(f"errors: {len(errors)}; still queued: {owner.ok('GET', 'jobs')['waiting']}")
    print(f"visits of the final advice: at least {_fewest_visits(server)}")


def _print_table(seconds, pages):
    """As docs/studio.md has it."""
    slowest = max(pages, key=lambda page: np.percentile(seconds[page], 95))
    rows = {
        f"a page, of {len(pages)} kinds": [one for page in pages for one in seconds[page]],
        f"the slowest kind, `{slowest}`": seconds[slowest],
        "a move's acknowledgement": seconds["acknowledgement"],
        "the `move` at a watcher": seconds["move"],
        "the first `advice` at a watcher": seconds["advice"],
        "the final `advice`": seconds["final advice"],
        "the coach's first `say`": seconds["say"],
    }
    print("| From the request to | Times | Median | 95th percentile |\n|---|---|---|---|")
    for what, some in rows.items():
        middle, high = 1000 * np.percentile(some, [50, 95])
        print(f"| {what} | {len(some):,} | {middle:.0f} ms | {high:.0f} ms |")


def _fewest_visits(server):
    """Shows a position that kept its first advice because the engine fell behind."""
    fewest = "SELECT min(json_extract(advice, '$.visits')) FROM studio_positions"
    return sqlite3.connect(server.db).execute(fewest).fetchone()[0]


def ability(server):
    """Real problems. Their true parameters differ from those that the studio starts with."""
    problems = ("problems.tar.xz", (DATA / "go/problems/gogameguru.tar.xz").read_bytes())
    server.owner.upload(problems, to="problems", shared=True)
    rows = sqlite3.connect(server.db).execute("SELECT id, difficulty, content FROM studio_problems")
    random = np.random.default_rng(0)
    truth = {
        number: (level + random.normal(0, 0.7), random.uniform(1, 2.2), json.loads(content)["tree"])
        for number, level, content in rows
    }
    abilities, found = random.normal(0, 1, PLAYERS), []
    for number, level in enumerate(abilities):
        player = server.user(f"player {number}")
        for _ in range(PROBLEMS):
            attempt = player.ok("POST", "attempts", {})
            difficulty, sharpness, tree = truth[attempt["problem"]]
            knows = random.random() < 0.1 + 0.9 / (1 + np.exp(-sharpness * (level - difficulty)))
            _answer(player, attempt, tree if knows else None)
        found.append([*player.ok("GET", "ability")["alone"].values()])
    estimates, errors = np.array(found).T
    print(f"{PLAYERS} players, {PROBLEMS} problems each, out of {len(truth)}")
    print(f"correlation {np.corrcoef(abilities, estimates)[0, 1]:.3f}")
    missed = np.sqrt(np.mean((estimates - abilities) ** 2))
    print(f"root mean square error {missed:.2f}; mean stated error {errors.mean():.2f}")


def _answer(player: Client, attempt, tree):
    path = f"attempts/{attempt['id']}"
    if not tree:
        return player.ok("POST", f"{path}/solution")
    while not attempt["outcome"]:
        node = tree[0]
        for point in attempt["line"]:
            node = next(tree[i] for i in node["next"] if tree[i]["point"] == point)
        right = next(tree[i]["point"] for i in node["next"] if tree[i]["right"])
        attempt = player.ok("POST", f"{path}/moves", {"point": right})
    assert attempt["outcome"] == "alone"


if __name__ == "__main__":
    parts = {"load": load, "ability": ability}
    for name in sys.argv[1:] or parts:
        with (
            tempfile.TemporaryDirectory() as folder,
            Server(Path(folder), "--max-requests", 100_000, as_shipped=True) as running,
        ):
            parts[name](running)
