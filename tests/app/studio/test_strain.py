"""A second server, with low limits, which is killed on the way."""

import pytest
from running_studio import Server, as_files
from support import SAMPLE, SMALL_GAME

LIMITS = {"upload-mb": 0.1, "upload-games": 3, "queued": 2, "visits": 5000, "matches": 2}
LIMITS |= {"sockets": 1, "sign-ins": 2, "requests": 300}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = [f"--max-{flag}={value}" for flag, value in LIMITS.items()]
    flags += ["--katago=not-installed"]
    with Server(tmp_path_factory.mktemp("strained"), *flags) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


def test_a_killed_server_comes_back_with_every_game_and_move(server):
    player = server.user("Ann")
    player.ok("POST", "matches", {"black": "Ann", "size": 9, "visits": 8})
    player.ok("POST", "matches", {"black": "Ann", "white": "owner", "size": 9, "visits": 8})
    bot = {"access_token": player.token, "ai_version": 0.1}
    player.ok("POST", "gtp", bot | {"opponent_command": "play b Q16"})
    # The first would take a quarter of an hour, so it is still running whenever it is looked at.
    slow, quick = (
        player.upload(text, visits=visits)["games"][0]
        for text, visits in ((SAMPLE.read_text(), 5000), ("(;SZ[9];B[ee];W[cc])", 2))
    )
    player.until(f"jobs/{slow['job']}", lambda job: job["state"] == "running")
    player.ok("POST", "matches/2/moves", {"point": "C3"})
    server.owner.ok("POST", "matches/2/moves", {"point": "G7"})
    player.ok("POST", "matches/1/moves", {"point": "E5"})
    server.kill()
    server.start()

    assert player.ok("GET", "games")["total"] == 2
    player.until(f"jobs/{slow['job']}", lambda job: job["state"] == "running")
    assert player.ok("GET", f"jobs/{quick['job']}")["state"] == "queued"
    player.ok("DELETE", f"jobs/{slow['job']}")
    player.until(f"jobs/{quick['job']}", lambda job: job["state"] == "done")
    assert player.ok("GET", f"jobs/{slow['job']}")["state"] == "cancelled"
    player.refused(409, "DELETE", f"jobs/{slow['job']}")
    assert [move["point"] for move in player.ok("GET", "matches/2")["moves"]] == ["C3", "G7"]
    answered = player.until("matches/1", lambda match: len(match["moves"]) == 2)
    assert answered["moves"][0]["point"] == "E5"
    again = player.ok("POST", "gtp", bot | {"opponent_command": "play w Q16"})
    assert again == {"ai_command": "? illegal move"}


def test_a_missing_katago_is_named_before_a_game_starts(server):
    assert "--katago" in server.owner.refused(400, "POST", "matches", {"engine": "katago"})["error"]


def test_each_limit_names_its_flag(server):
    bo, match = server.user("Bo"), {"black": "Bo", "size": 9, "visits": 2}
    three = as_files(*(SMALL_GAME.replace("Ann", name) for name in "ABC"))
    started = [bo.ok("POST", "matches", match)["match"] for _ in range(2)]
    with bo.socket(started[0]):
        refusals = {"sockets": bo.refused(429, "GET", "events")}
    refusals["upload-mb"] = bo.refused(413, "POST", "games", files=as_files(" " * 2**18))
    refusals["upload-games"] = bo.refused(413, "POST", "games", files=three * 2)
    refusals["queued"] = bo.refused(429, "POST", "games", files=three)
    assert bo.ok("GET", "games")["total"] == 0
    refusals["visits"] = bo.refused(400, "POST", "matches", match | {"visits": 5001})
    refusals["matches"] = bo.refused(429, "POST", "matches", match)
    # With no --origin there is no proxy, so a client cannot name another address as its own.
    guesses = [
        bo.post("session", json={"name": "x", "password": "y"}, headers={"X-Forwarded-For": name})
        for name in "abc"
    ]
    assert [guess.status_code for guess in guesses] == [401, 401, 429]
    refusals["sign-ins"] = guesses[-1].json()
    answers = (bo.get("session") for _ in range(2000))
    refusals["requests"] = next(answer for answer in answers if answer.is_error).json()
    assert [flag for flag in LIMITS if f"(--max-{flag})" not in refusals[flag]["error"]] == []
