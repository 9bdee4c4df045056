import pytest
from running_studio import Server
from support import SMALL_GAME


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    limits = ("--max-requests", 10**6, "--max-sign-ins", 10**4, "--max-tuples", 3_000_000)
    with Server(tmp_path_factory.mktemp("studio"), *limits) as server:
        # Each save of the Go rules would run all their tests again, so only one file stays.
        for file in (server.rules / "go").glob("*.test.*"):
            if file.name != "verdict.test.csv":
                file.unlink()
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
