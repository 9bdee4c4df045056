"""Games in progress, the coach and the bot exchange."""

import json
import os
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from string import Template

import pytest
from running_studio import PATIENCE, WALLS, Client, events
from support import ROOT, need_program

COACH = ROOT / "rulesets" / "coach"


def start(client, **setup):
    return client.ok("POST", "matches", {"size": 9, "visits": 16} | setup)["match"]


def is_advice_on(number):
    return lambda event: event.get("is_final") and event["number"] == number


def test_two_people_play_to_an_agreed_count_before_a_watcher(ann, bo, editor):
    match = start(ann, black="Ann", white="Bo", komi=0.5, advised="B", shared=True)
    path = f"matches/{match}"
    with editor.socket(match, "?language=ja") as watcher, bo.socket(match) as unadvised:
        bo.refused(409, "POST", f"{path}/moves", {"point": "E5"})
        editor.refused(403, "POST", f"{path}/moves", {"point": "E5"})
        ann.refused(409, "POST", f"{path}/moves", {"point": "E5", "number": 2})
        ann.refused(400, "POST", f"{path}/moves", {"point": "K10"})
        for number, point in enumerate(WALLS):
            (bo if number % 2 else ann).ok("POST", f"{path}/moves", {"point": point})
        seen = events(watcher, lambda event: event.get("count"))
        assert [event["point"] for event in seen if event["type"] == "move"] == WALLS
        advice = {event["number"]: event for event in seen if event["type"] == "advice"}
        assert advice.keys() >= set(range(1, len(WALLS) + 1))
        assert max(len(event["top"]) for event in advice.values()) == 5
        assert [bool(advice[number]["situation"]) for number in (10, 11)] == [False, True]
        told = events(unadvised, lambda event: event.get("count"))
        assert not [e for e in told if e.get("top") or e.get("kind", "").startswith("top")]

        ann.ok("POST", f"{path}/count", {"dead": ["A1"]})
        bo.ok("POST", f"{path}/count", {"dead": ["A1", "J1"]})
        count = ann.ok("GET", path)["count"]
        assert (count["accepted"], count["result"]) == ("W", "W+9.5")
        assert [[*area.values()] for area in count["areas"].values()] == [[9, 27], [9, 36]]
        ann.refused(400, "POST", f"{path}/count", {"dead": ["B2"]})
        ann.ok("POST", f"{path}/count", {"dead": ["J1", "A1"]})
        said = [
            e["text"] for e in events(watcher, lambda e: e.get("kind") == "thanks") if "text" in e
        ]
    assert said[-4] == "白の9.5目勝ちです。"
    assert said[-3].startswith("黒：シミュレーション回数が最も多かったのはB")
    assert "$" not in "".join(said)
    for player in (ann, bo):
        copy = player.ok("GET", f"games/{player.ok('GET', path)['game']}")
        assert (copy["is_mine"], copy["result"], copy["moves"]) == (True, "W+9.5", len(WALLS))
    ann.refused(409, "POST", f"{path}/moves", {"point": "B2"})


def test_the_engine_opens_a_handicap_game_and_a_move_can_be_taken_back(ann):
    match = start(ann, black="Ann", handicap=4, komi=0.5, adaptive=True)
    path = f"matches/{match}"
    with ann.socket(match) as socket:
        state = ann.until(path, lambda state: state["advice"] and state["advice"]["number"] == 1)
        assert (state["stones"].count("1"), state["moves"][0]["color"]) == (4, "W")
        ann.ok("POST", f"{path}/moves", {"point": "A1"})
        told = [e for e in events(socket, is_advice_on(3)) if e["type"] == "advice"]
        assert [(e["number"], e["is_final"]) for e in told[-2:]] == [(3, False), (3, True)]
        ann.ok("POST", f"{path}/undo")
        assert ann.ok("GET", path) == state | {"rated": False}
        events(socket, lambda event: event["type"] == "state")
        assert state["advice"]["top"][0]["point"] in events(socket, lambda _: True)[0]["text"]
        ann.ok("POST", f"{path}/resign")
        assert events(socket, lambda event: event.get("result"))[-1]["result"] == "W+R"


def test_two_people_take_a_move_back_by_agreement(ann, bo):
    path = f"matches/{start(ann, black='Ann', white='Bo', visits=2)}"
    for player, point in ((ann, "E5"), (bo, "C3"), (ann, "A1"), (bo, "G7")):
        player.ok("POST", f"{path}/moves", {"point": point})

    def standing():
        state = bo.ok("GET", path)
        return len(state["moves"]), state["take_back_for"]

    for _ in range(2):
        ann.ok("POST", f"{path}/undo")
        assert standing() == (4, "B")
    bo.ok("DELETE", f"{path}/undo")
    assert standing() == (4, None)
    ann.ok("POST", f"{path}/undo")
    bo.ok("POST", f"{path}/undo")
    assert standing() == (2, None)
    ann.ok("POST", f"{path}/resign")


def test_a_clock_runs_once_both_have_moved_and_ends_the_game(ann, bo):
    def opened(**clock):
        path = f"matches/{start(ann, black='Ann', white='Bo', visits=2, clock=clock)}"
        assert not ann.ok("GET", path)["clocks"]["B"]["runs"]
        ann.ok("POST", f"{path}/moves", {"point": "E5"})
        return path, bo.ok("POST", f"{path}/moves", {"point": "C3"})["clocks"]

    path, clocks = opened(main=0.001, period=1000, periods=3)
    assert clocks["W"] == {"seconds": 3000.001, "periods": 3, "runs": False}
    assert clocks["B"]["runs"]
    assert ann.ok("POST", f"{path}/moves", {"point": "G3"})["clocks"]["B"]["seconds"] == 3000
    bo.ok("POST", f"{path}/resign")
    path, _ = opened(main=0.001)
    assert bo.until(path, lambda state: state["result"])["result"] == "W+T"


def test_the_engine_disputes_a_wrong_count(studio, ann):
    """The game is written into the store, since the engine would not play White's moves."""
    setup = {"engine": "builtin", "visits": 2, "size": 9, "komi": 7.5, "handicap": 0}
    setup |= {"adaptive": False, "advised": "", "rated": False}
    with closing(sqlite3.connect(studio.db)) as store, store:
        seating = "SELECT id, id, 0, ? FROM studio_users WHERE name = 'Ann'"
        adding = f"INSERT INTO studio_matches (user, black, shared, setup) {seating}"
        match = store.execute(adding, [json.dumps(setup)]).lastrowid
        moves = [(match, n, "WB"[n % 2], point) for n, point in enumerate([None, *WALLS])]
        store.executemany("INSERT INTO studio_positions VALUES (?, ?, ?, ?, NULL, 0)", moves)
    path, wall = f"matches/{match}", [f"E{row}" for row in range(1, 10)]
    with ann.socket(match) as socket:
        own = events(socket, lambda event: event.get("count"))[-1]["count"]
    assert (own["accepted"], own["result"]) == ("W", "W+16.5")
    ann.ok("POST", f"{path}/count", {"dead": own["dead"] + wall})
    state = ann.ok("GET", path)
    assert (state["result"], sorted(state["count"]["disputed"])) == (None, wall)
    ann.ok("POST", f"{path}/count", {"dead": own["dead"]})
    assert ann.ok("GET", path)["result"] == "W+16.5"


def test_the_engine_plays_itself_to_the_end(bo):
    path = f"matches/{start(bo, visits=2, komi=60)}"
    ended = bo.until(path, lambda state: state["result"] or state["trouble"])
    assert ended["result"][:2] in ("B+", "W+")
    assert len(ended["moves"]) > 20
    bo.ok("DELETE", "jobs")
    bo.ok("DELETE", path)
    assert bo.ok("GET", f"games/{ended['game']}")["result"] == ended["result"]


@pytest.mark.parametrize("engine", ["mogo", "katago"])
def test_another_engine_plays_advises_and_reviews(bo, engine):
    if engine == "katago":
        need_program("katago")
    path = f"matches/{start(bo, white='Bo', engine=engine, visits=8)}"
    state = bo.until(path, lambda s: s["trouble"] or (s["advice"] or {}).get("number") == 1)
    assert (state["trouble"], state["stones"].count("1")) == (None, 1)
    assert state["advice"]["top"]
    bo.ok("DELETE", path)
    review = bo.ok("POST", "analyze", {"sgf": "(;SZ[9];B[ee])", "engine": engine, "visits": 8})
    assert 0 < review["moves"][0]["win_rate"] < 1


def test_the_bot_exchange_keeps_a_board_for_each_token(studio, ann, bo):
    def say(user, command):
        asked = {"access_token": user.token, "opponent_command": command, "ai_version": 0.1}
        return anonymous.ok("POST", "gtp", asked | {"visits": 8})["ai_command"]

    anonymous = Client(studio)
    assert [say(ann, c) for c in ("boardsize 9", "fixed_handicap 2", "7 play w E5")] == [
        *("=", "= C3 G7", "=7")
    ]
    assert say(bo, "play b E5") == "="
    assert say(ann, "play b E5") == "? illegal move"
    move = say(ann, "genmove b").removeprefix("= ")
    assert say(ann, f"play w {move}") == "? illegal move"
    assert say(ann, "showboard").count("X") == 3 + 1
    assert say(ann, "loadsgf game.sgf") == say(ann, "lz-analyze 10") == "? unknown command"
    assert say(ann, "name\nundo").startswith("? ")
    as_a_form = anonymous.refused(400, "POST", "gtp", data={"opponent_command": "name"})
    assert "Content-Type: application/json" in as_a_form["error"]


def test_the_example_client_speaks_the_coachs_lines(studio, ann, tmp_path):
    need_program("espeak-ng")
    command = [sys.executable, ROOT / "examples" / "coach_client.py", "--url", studio.url]
    command += ["--language", "zh-TW", "--wav", tmp_path, "--match", str(start(ann, black="Ann"))]
    environment = os.environ | {"KOSUMI_TOKEN": ann.token, "no_proxy": "*", "PYTHONUTF8": "1"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as client:
        lines = [client.stdout.readline().decode() for _ in range(2)]
        client.terminate()
        client.wait(PATIENCE)
    assert lines[0] == "請多指教。\n"
    assert lines[1].startswith("黑方，我推薦的前三手是")
    assert (tmp_path / "2.wav").stat().st_size > (tmp_path / "1.wav").stat().st_size > 10_000


@pytest.mark.parametrize("language", ["ja", "zh-TW"])
def test_a_translation_has_every_line_with_the_same_slots(language):
    def slots(name):
        book = tomllib.loads((COACH / f"{name}.toml").read_text("utf-8"))
        texts = {key: "".join(text) for key, text in (book["say"] | book["words"]).items()}
        return {key: set(Template(text).get_identifiers()) for key, text in texts.items()}

    assert slots(language) == slots("en")
