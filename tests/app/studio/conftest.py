import re

import pytest
from jsonschema import Draft202012Validator
from running_studio import Server
from support import SMALL_GAME


def holding_to(description):
    """Checks an answer against what /openapi.json says of its route."""

    def check(response):
        if (
            response.headers.get("content-type") != "application/json"
            or response.status_code == 204
        ):
            return
        method, path = response.request.method.lower(), response.request.url.path
        for template, methods in description["paths"].items():
            pattern = re.sub(r"{\w+}", "[^/]+", template.replace("{file}", ".+"))
            if method in methods and re.fullmatch(pattern, path):
                status = str(response.status_code) if response.is_success else "4XX"
                schema = methods[method]["responses"][status]["content"]["application/json"]
                validator = Draft202012Validator(description | schema["schema"])
                response.read()
                validator.validate(response.json())

    return check


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    limits = ("--max-requests", 10**6, "--max-sign-ins", 10**4, "--max-tuples", 3_000_000)
    with Server(tmp_path_factory.mktemp("studio"), *limits, "--password-cost", 8) as server:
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
