"""What a release showed its users keeps its name, and what they stored with it opens whole."""

import gzip
import json
import shutil
from importlib import import_module

import pytest
import typer
from running_studio import PASSWORD, Client, Server
from support import ROOT, json_lines

from kosumi.app.cli.main import app

RELEASED = ROOT / "tests" / "released"
NAMES = json.loads((RELEASED / "names.json").read_text())
PYTHON = {
    "kosumi.kernel": """load load_fml KosumiError FuzzyWarning Limits Changes
        Program.run Program.session Program.warnings
        Result.why Result.to_numpy Result.to_pandas Result.to_csv Result.to_sqlite Result.profile
        Session.add Session.retract Session.update Proof.children Proof.to_json
        Explanation.to_text Explanation.to_json Explanation.to_svg
        FuzzySystem.infer FuzzySystem.explain FuzzySystem.save FuzzyBuilder.input
        FuzzyBuilder.output FuzzyBuilder.tsk_output FuzzyBuilder.tsukamoto_output FuzzyBuilder.rule
        FuzzyBuilder.build""",
    "kosumi.learner.ebl": """Example Settings Theory read_examples reorder Learner.deduce
        Learner.introspect Learner.anticipate Learner.explain Learner.generalise Learner.simplify
        Learner.reorder Learner.show Learner.learn Learner.finish Learner.ordered Learner.text
        Learner.save Learner.resume LearnedRule.goal LearnedRule.text LearnedRule.sentence
        LearnedRule.conditions LearnedRule.sources LearnedRule.built_on""",
}


@pytest.fixture
def released(tmp_path, monkeypatch):
    folder = shutil.copytree(RELEASED, tmp_path / "released")
    (folder / "studio.db").write_bytes(gzip.decompress((folder / "store.db.gz").read_bytes()))
    monkeypatch.chdir(folder)
    return folder


def test_commands_keep_their_flags():
    root = typer.main.get_command(app)
    for name, flags in NAMES["commands"].items():
        command = root
        for word in name.split():
            command = command.commands[word]
        known = {flag for one in command.params for flag in one.opts + one.secondary_opts}
        assert set(flags.split()) <= known, name


@pytest.mark.parametrize("module", PYTHON)
def test_python_keeps_its_names(module):
    for name in PYTHON[module].split():
        owner, _, member = name.partition(".")
        found = getattr(import_module(module), owner)
        assert hasattr(found, member or "__call__"), name


def test_the_store_has_its_games_and_its_analysis(released, kosumi):
    games = json_lines(kosumi("games", "list", "--db", "studio.db", "--json"), "games-list")
    assert sorted(game["white"] for game in games) == ["Bo", "Müller"]
    [review] = json_lines(kosumi("analyze", "--db", "studio.db", "--json"), "analyze")
    assert [move["point"] for move in review["moves"]][:3] == ["E5", "C7", "G7"]
    assert len(review["moves"]) == 16


def test_the_studio_has_its_users_games_and_history_under_the_same_routes(released):
    with Server(released) as server, Client(server) as ann:
        ann.ok("POST", "session", {"name": "Ann", "password": PASSWORD})
        assert [game["white"] for game in ann.ok("GET", "games")["games"]] == ["Bo", "Müller", "Di"]
        assert len(ann.ok("GET", "games/1/review")["moves"]) == 6
        assert [move["point"] for move in ann.ok("GET", "matches/1")["moves"]] == ["C3", "G7"]
        ability = ann.ok("GET", "ability")
        assert (ability["problems"], ability["available"]["imported"]) == (1, 1)
        (server.rules / "mine").mkdir()
        assert [one["author"] for one in ann.ok("GET", "rulesets/mine/revisions")] == ["Ann"]
        paths = ann.get(f"{server.url}/openapi.json").json()["paths"]
    assert set(NAMES["routes"]) <= {f"{m.upper()} {path}" for path in paths for m in paths[path]}


def test_weights_predict_the_same(released, kosumi):
    result = kosumi("predict", "game.sgf", "--weights", "weights.npz", "--json")
    assert json_lines(result, "predict")[0]["win_rate"] == pytest.approx(0.5213, abs=0.002)


def test_learned_rules_run_unfold_and_are_taken_up_again(released, kosumi):
    assert "1\t4\t0.25" in kosumi("run", "learned.dl", "-F", "examples/2", "-D", "-").stdout
    why = kosumi("why", "learned.dl", "path(1, 4, _)", "-F", "examples/2", "--unfold")
    assert "theory.dl:5" in why.stdout
    shutil.rmtree("examples/2")
    learn = ("learn", "theory.dl", "--goal", "path", "--examples", "examples", "-o", "learned.dl")
    [learned] = json_lines(kosumi(*learn, "--alone", "--resume", "--json"), "learn")
    assert len(learned["rules"]) == 3


def test_an_experiment_keeps_its_finished_trials(released, kosumi):
    kosumi("experiment", "plan.toml", "-o", "experiment", "--jobs", 1)
    results = "experiment/results.csv"
    assert (released / results).read_text() == (RELEASED / results).read_text()
