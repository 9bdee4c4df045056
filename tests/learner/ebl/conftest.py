import pytest

from kosumi.kernel import load
from kosumi.learner.ebl import Example, Learner, Settings, Theory


@pytest.fixture
def learn(tmp_path):
    """Learns from rule text and facts. Gives the learner, and its rules loaded from their file."""

    def run(text, goals, *examples, functors=None, operational=(), **settings):
        (tmp_path / "theory.dl").write_text(text)
        theory = Theory(tmp_path / "theory.dl", goals, functors=functors, operational=operational)
        learner = Learner(theory, Settings(**{"alone": True} | settings))
        given = [Example(str(n), facts) for n, facts in enumerate(examples, 1)]
        for example in given:
            learner.learn(example)
        learner.finish(given)
        learner.save(tmp_path / "learned.dl")
        return learner, load(tmp_path / "learned.dl", functors=functors)

    return run
