import re

import pytest
from jsonschema import Draft202012Validator
from running_studio import Server
from support import SMALL_GAME


def holding_to(description):
    """Checks an answer against what /openapi.json says of its route."""

    routes = {
        re.compile(re.sub(r"{\w+}", "[^/]+", f"{method} {path}".replace("{file}", ".+"))): route
        for path, methods in description["paths"].items()
        for method, route in methods.items()
    }
    seen = set()

    def check(response):
        is_json = response.headers.get("content-type") == "application/json"
        if not (is_json and response.read()) or response.content in seen:
            return
        seen.add(response.content)
        asked = f"{response.request.method.lower()} {response.request.url.path}"
        status = str(response.status_code) if response.is_success else "4XX"
        for route in (route for pattern, route in routes.items() if pattern.fullmatch(asked)):
            schema = route["responses"][status]["content"]["application/json"]["schema"]
            known = {"components": description["components"]}
            Draft202012Validator(known | schema).validate(response.json())

    return check


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    limits = ("--max-requests", 10**6, "--max-sign-ins", 10**4, "--max-tuples", 3_000_000)
    with Server(tmp_path_factory.mktemp("studio"), *limits) as server:
        # Each save of the Go rules would run all their tests again, so only one file stays.
        for file in (server.rules / "go").glob("*.test.*"):
            if file.name != "verdict.test.csv":
                file.unlink()
        server.on_answer = holding_to(server.owner.get(f"{server.url}/openapi.json").json())
        yield server
    assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="session")
def ann(studio):
    return studio.user("Ann")


@pytest.fixture(scope="session")
def bo(studio):
    return studio.user("Bo")


@pytest.fixture(scope="session")
def editor(studio):
    return studio.user("Eve", "editor")


@pytest.fixture(scope="session")
def anns_game(ann):
    """Private and reviewed, with Ann as Black."""
    return ann.reviewed(SMALL_GAME, played="B")
