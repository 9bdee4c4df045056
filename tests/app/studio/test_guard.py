"""Who may do what. Every request goes to a server that the test itself started."""

import json
import re
import sqlite3

import pytest
from running_studio import PASSWORD, PROBLEM, Client, events
from websockets.exceptions import ConnectionClosed, InvalidStatus

from kosumi.app.studio import server

# The page, which holds no data, and the routes that check a password or a token in the request.
OPEN = {"GET /", "GET /docs", "GET /static/{name}", "GET /welcome", "POST /api/session"}
# What a player may do that names nothing of anyone else's.
FOR_ANY_USER = {
    *("GET /api/session", "DELETE /api/session", "PUT /api/session/password", "GET /api/users"),
    *("GET /api/tokens", "POST /api/tokens", "GET /api/games", "POST /api/games"),
    *("POST /api/analyze", "GET /api/jobs", "DELETE /api/jobs", "GET /api/joseki", "POST /api/gtp"),
    *("GET /api/matches", "POST /api/matches", "GET /api/languages", "POST /api/problems"),
    *("GET /api/ability", "POST /api/attempts", "GET /api/rulesets", "DELETE /api/task"),
    *("GET /api/rulesets/{ruleset}/files/{file:path}", "GET /api/rulesets/{ruleset}/relations"),
    *("GET /api/rulesets/{ruleset}/originals/{file:path}", "GET /api/rulesets/{ruleset}/archive"),
    *("POST /api/rulesets/{ruleset}/outline", "POST /api/rulesets/{ruleset}/cells"),
    "GET /api/suffixes",
}
BODIES = {"gtp": {"opponent_command": "name"}, "export": {"relation": "overall"}}
BODIES |= {route: {"fact": "overall(_, _)"} for route in ("why", "plain-why")}


def routes():
    for module in server._ROUTES:
        for route in module.router.routes:
            for method in getattr(route, "methods", ["SOCKET"]):
                yield f"{method} {route.path}"


@pytest.fixture(scope="module")
def things(studio, ann, anns_game):
    """For each name in a path, something of Ann's, or that only an editor may touch."""
    ann.upload(PROBLEM, to="problems")
    attempt = ann.ok("POST", "attempts", {})
    match = ann.ok("POST", "matches", {"black": "Ann", "white": "Ann", "size": 9, "visits": 2})
    return {
        "game": anns_game,
        "job": ann.ok("GET", f"games/{anns_game}")["job"]["id"],
        "match": match["match"],
        "attempt": attempt["id"],
        "problem": attempt["problem"],
        "token": ann.ok("GET", "tokens")[-1]["id"],
        "user": next(user["id"] for user in ann.ok("GET", "users") if user["name"] == "Ann"),
        "ruleset": "go",
        "file": "main.dl",
        "revision": 1,
    }


def status_of(studio, client, route, things):
    method, path = route.split()
    if method == "SOCKET":
        try:
            with client.socket(things["match"]):
                return 101
        except InvalidStatus as refusal:
            return refusal.response.status_code
    path = re.sub(r"{(\w+)[^}]*}", lambda found: str(things[found[1]]), path)
    body = BODIES.get(path.split("/")[-1], {}) | (
        {"game": things["game"]} if "/rulesets/" in path else {}
    )
    query = {"match": things["match"]}
    with client.stream(method, studio.url + path, json=body, params=query) as response:
        return response.status_code


@pytest.mark.parametrize("token", [None, "ks_not-a-token"])
def test_every_route_refuses_a_request_without_a_token(studio, things, token):
    stranger, closed = Client(studio, token), set(routes()) - OPEN
    assert len(closed) > 55
    statuses = {route: status_of(studio, stranger, route, things) for route in closed}
    assert statuses == {route: 403 if "SOCKET" in route else 401 for route in closed}


def test_every_route_refuses_the_wrong_user(studio, ann, bo, things):
    assert set(routes()) > OPEN | FOR_ANY_USER
    private = set(routes()) - OPEN - FOR_ANY_USER
    statuses = {route: status_of(studio, bo, route, things) for route in private}
    assert {route: status for route, status in statuses.items() if status not in (403, 404)} == {}
    # The same requests succeed for their owner, so the refusals were for who asked.
    hers = [r for r in private if r.startswith(("GET", "SOCKET")) and "rulesets" not in r]
    assert {status_of(studio, ann, route, things) for route in hers} == {200, 101}


def test_every_json_answer_is_described(studio):
    paths = studio.owner.get(f"{studio.url}/openapi.json").json()["paths"]
    vague = [
        operation["operationId"]
        for methods in paths.values()
        for operation in methods.values()
        for response in operation["responses"].values()
        for media in response.get("content", {}).values()
        if not media["schema"] or '"additionalProperties": true' in json.dumps(media["schema"])
    ]
    assert vague == []


def test_not_even_the_owner_sees_a_private_game(studio, bo, editor, things):
    for client in (bo, editor, studio.owner):
        client.refused(404, "GET", f"games/{things['game']}/sgf")
        assert things["game"] not in [game["id"] for game in client.ok("GET", "games")["games"]]
        assert things["match"] not in [match["id"] for match in client.ok("GET", "matches")]
    editor.refused(403, "POST", "users", {"name": "Mal", "password": PASSWORD})
    editor.refused(404, "POST", "rulesets/go/preview", {"game": things["game"]})


def test_a_cookie_needs_the_csrf_token_and_our_origin(studio, things):
    browser = Client(studio)
    response = browser.post("session", json={"name": " ANN", "password": PASSWORD})
    assert "httponly" in response.headers["set-cookie"].lower()
    csrf, label = {"X-CSRF-Token": response.json()["csrf"]}, {"label": "x"}
    browser.refused(403, "POST", "tokens", label)
    browser.refused(403, "POST", "tokens", label, headers={"X-CSRF-Token": "0" * 64})
    browser.refused(403, "POST", "tokens", label, headers=csrf | {"Origin": "http://other.example"})
    browser.refused(403, "GET", "games", headers={"Host": "other.example"})
    browser.ok("POST", "tokens", label, headers=csrf | {"Origin": studio.url})
    cookie = {"Cookie": response.headers["set-cookie"].partition(";")[0]}
    for origin in (None, "http://other.example"):
        with pytest.raises(InvalidStatus):
            browser.socket(things["match"], additional_headers=cookie, origin=origin)
    with browser.socket(things["match"], additional_headers=cookie, origin=studio.url) as socket:
        assert events(socket, lambda _: True)[0]["you"] == "BW"


def test_a_revoked_token_is_refused_and_its_socket_closes(studio, ann, things):
    made = ann.ok("POST", "tokens", {"label": "robot"})
    robot = Client(studio, made["token"])
    with robot.socket(things["match"]) as socket:
        ann.ok("DELETE", f"tokens/{made['id']}")
        with pytest.raises(ConnectionClosed):
            events(socket, lambda _: False)
    robot.refused(401, "GET", "games")
    ann.refused(401, "POST", "gtp", {"access_token": robot.token, "opponent_command": "name"})


def test_the_store_holds_no_password_and_no_token(studio, ann):
    dump = "\n".join(sqlite3.connect(studio.db).iterdump())
    assert "scrypt$" in dump
    assert not [secret for secret in (PASSWORD, ann.token, studio.owner.token) if secret in dump]


def test_the_owner_changes_and_removes_users(studio):
    cy, owner = studio.user("Cy"), studio.owner
    owner.refused(409, "POST", "users", {"name": "ｃＹ", "password": PASSWORD})
    number = next(user["id"] for user in cy.ok("GET", "users") if user["name"] == "Cy")
    cy.refused(403, "PUT", "session/password", {"old": "wrong", "new": "another one"})
    owner.ok("PATCH", f"users/{number}", {"role": "editor"})
    assert cy.ok("GET", "rulesets/go/revisions") is not None
    cy.ok("POST", "matches", {"black": "Cy", "size": 9, "visits": 2})
    rival = studio.user("Cy's rival")
    setup = {"black": "Cy", "white": "Cy's rival", "size": 9, "visits": 2}
    path = f"matches/{cy.ok('POST', 'matches', setup)['match']}"
    cy.ok("POST", f"{path}/moves", {"point": "E5"})
    owner.ok("PATCH", f"users/{number}", {"password": "another one"})
    cy.refused(401, "GET", "games")
    owner.ok("DELETE", f"users/{number}")
    owner.refused(409, "DELETE", "users/1")
    left = rival.ok("GET", path)
    assert (left["black"], left["result"], left["is_host"]) == ("Cy", "W+F", True)
    assert rival.ok("GET", f"games/{left['game']}")["moves"] == 1


def test_a_name_may_have_joiners_and_nothing_else_that_is_unseen(studio, ann):
    def add(name):
        return studio.owner.post("users", json={"name": name, "password": PASSWORD})

    assert add("علی\u200cرضا").is_success
    assert add("👩\u200d💻").is_success
    assert add("An\u200dn").status_code == 409
    for name in ("a\u202eb", "a\nb", "\u200d", " "):
        assert add(name).json() == {"error": "name: Input should be visible text on one line"}


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("tokens", b"{", "the body is not JSON: Expecting property name"),
        ("tokens", b"{}", "label: Field required"),
        ("tokens", b'{"label": "\\ud800"}', "label: "),
        ("tokens", b"[" * 100_000, "There was an error parsing the body"),
        ("matches", b'{"komi": NaN}', "komi: "),
        ("matches", b'{"size": 99}', "size: "),
        ("matches", b'{"black": "Bo", "size": 9, "handicap": 1}', "a 9×9 board has no handicap"),
        ("analyze", b'{"sgf": "(;B[aa]", "visits": 1e30}', "visits: "),
        ("games/99999999999999999999/variation", b"{}", "game: "),
        (
            "rulesets/loans/run",
            b'{"facts": {"debt": [["a", null]]}}',
            "facts.debt.0.1: Input should be a valid string or a valid integer or a valid number",
        ),
    ],
    ids=range(10),
)
def test_a_malformed_request_is_named(bo, path, body, cause):
    headers = {"Content-Type": "application/json"}
    assert bo.refused(400, "POST", path, content=body, headers=headers)["error"].startswith(cause)


def test_a_port_that_is_taken_is_named(studio, tmp_path, kosumi):
    taken = kosumi("serve", "--port", studio.port, "--db", tmp_path / "other.db", status=1)
    assert "cannot listen on 127.0.0.1" in taken.stderr
    assert not (tmp_path / "other.db").exists()


def test_a_store_is_private_and_takes_one_studio(studio, kosumi):
    assert studio.db.stat().st_mode & 0o077 == 0
    assert "another studio" in kosumi("serve", "--port", 0, "--db", studio.db, status=1).stderr
    studio.owner.ok("GET", "session")


def test_another_programs_file_is_not_taken_for_a_store(tmp_path, kosumi):
    (tmp_path / "notes.db").write_text("my notes " * 100)
    result = kosumi("serve", "--port", 0, "--db", tmp_path / "notes.db", status=1)
    assert "not a game store" in result.stderr
    assert (tmp_path / "notes.db").read_text() == "my notes " * 100
