"""Fitting the guide of `solve`."""

import itertools

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="training needs the `train` extra")

from kosumi.engine.tactics import guide, guided_search  # noqa: E402
from kosumi.learner import life_guide  # noqa: E402
from kosumi.learner.go import life_drills  # noqa: E402


def test_a_round_teaches_something_and_the_compiled_guide_gives_the_same(monkeypatch):
    monkeypatch.setattr(life_guide, "_NEW_IN_A_ROUND", 300)
    monkeypatch.setattr(life_guide, "_EASY_ROUNDS", 1)
    torch.manual_seed(0)
    random, model = np.random.default_rng(0), life_guide.Model()
    areas = list(itertools.islice(life_drills.made_up_areas(random), 20))
    assert len(list(life_guide.fit(model, areas, 1, random))) == 1

    graph, lessons = (
        guided_search.new_graph(300, guide.aligned(model.rows())),
        life_drills.new_lessons(300),
    )
    next(area for area in areas if life_drills.drill(graph, area, random, lessons, 0))
    value, _ = life_guide.outputs(model, lessons, np.arange(1))
    assert value.item() != 0
    assert value.sigmoid().item() == pytest.approx(graph.states[0]["guess"], abs=1e-5)
