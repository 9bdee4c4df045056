"""A real scheduler and workers on loopback. They run in another folder than the inputs' own."""

import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from random_games import random_moves, record, write_games
from random_plant import outputs, write_plant
from support import need_module

from kosumi.base.workers import Workers, connect
from kosumi.engine.network.weights import weights_path


class Cluster:
    def __init__(self, folder):
        self.folder, self.workers = folder, {}
        options = ["--port", "0", "--scheduler-file", "at.json", "--dashboard-address"]
        self.scheduler = self.start("scheduler", *options, "127.0.0.1:0")

    def start(self, program, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *options]
        command += ["--host", "127.0.0.1", "--no-dashboard"]
        return subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL)

    def address(self):
        """Once two workers are there."""
        while len(self.workers) < 2:
            options = ["--scheduler-file", "at.json", "--nthreads", "1", "--no-nanny"]
            worker = self.start("worker", *options, "--dashboard-address", "127.0.0.1:0")
            self.workers[worker.pid] = worker
        for _ in range(600):
            if (file := self.folder / "at.json").exists() and file.read_text().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        with connect(address) as client:
            client.wait_for_workers(2, timeout=60)
        return address

    def kill_a_worker(self):
        _, worker = self.workers.popitem()
        worker.kill()
        worker.wait()

    def close(self):
        while self.workers:
            self.kill_a_worker()
        self.scheduler.kill()
        self.scheduler.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    need_module("distributed")
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as started:
        yield started


@pytest.fixture
def both_ways(kosumi, cluster, tmp_path, monkeypatch):
    """Runs a command here, and on the cluster with a worker killed after some outcomes."""
    monkeypatch.chdir(tmp_path)
    outcome_of = Workers._outcome

    def run(arguments, kill_after):
        local, outcomes = kosumi(*arguments("local")).stdout, []

        def kill_halfway(workers, future):
            outcomes.append(outcome_of(workers, future))
            if len(outcomes) == kill_after:
                cluster.kill_a_worker()
            return outcomes[-1]

        monkeypatch.setattr(Workers, "_outcome", kill_halfway)
        assert kosumi(*arguments("remote"), "--scheduler", cluster.address()).stdout == local
        assert len(outcomes) > kill_after
        return local

    return run


@pytest.fixture
def small_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("kosumi.ontology.games.store.importing._FILES_IN_A_BATCH", 2)
    write_games(tmp_path / "in", (record(random_moves(seed, 19), 19) for seed in range(40)))


@pytest.mark.usefixtures("small_batches")
def test_import(both_ways):
    both_ways(lambda db: ["games", "import", "in", "--db", db, "--json", "--jobs", 1], 10)
    with closing(sqlite3.connect("local")) as local, closing(sqlite3.connect("remote")) as remote:
        assert list(local.iterdump()) == list(remote.iterdump())


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("source", ["in", "games.db"])
def test_joseki(both_ways, kosumi, tmp_path, monkeypatch, source):
    monkeypatch.setattr("kosumi.ontology.games.store.boards._GAMES_IN_A_BLOCK", 2)
    kosumi("games", "import", "in", "--db", "games.db", "--jobs", 1)
    both_ways(
        lambda out: ["joseki", source, "-o", out, "--json", "--min-count", 2, "--jobs", 1], 10
    )
    assert (tmp_path / "local").read_bytes() == (tmp_path / "remote").read_bytes()


def test_a_run_split_by_case(both_ways, tmp_path):
    run = write_plant(tmp_path)
    both_ways(lambda out: run(out) + ["--partition", "machine"] * (out == "remote"), 5)
    assert outputs(tmp_path / "remote") == outputs(tmp_path / "local")


def test_analyze(both_ways, kosumi, cluster, tmp_path):
    write_games(tmp_path / "in", (record(random_moves(seed, length=12)) for seed in range(8)))
    shutil.copy(weights_path(None), "net.npz")
    options = ["analyze", "in", "--visits", 4, "--weights", "net.npz", "--json"]
    printed = both_ways(lambda db: [*options, "--db", db], 4)
    assert len(printed.splitlines()) == 8
    remote = ("--scheduler", json.loads((cluster.folder / "at.json").read_text())["address"])
    assert kosumi(*options, "--db", "local", *remote).stdout == printed
    (tmp_path / "net.npz").write_text("no network")
    assert "\nnet.npz: error:" in "\n" + kosumi(*options, *remote, status=1).stderr


def test_a_scheduler_that_is_not_there_is_named(kosumi, tmp_path, monkeypatch):
    need_module("distributed")
    monkeypatch.setattr("kosumi.base.workers._CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        options = ("--db", tmp_path / "g.db", "--scheduler", address)
        refused = kosumi("games", "import", tmp_path, *options, status=1)
    assert f"{address}: error: cannot reach a Dask scheduler" in refused.stderr
    assert not (tmp_path / "g.db").exists()
