"""Fitting the guide of `solve`."""

import itertools

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="training needs the `train` extra")

from kosumi.engine.tactics import guide, guided_search  # noqa: E402
from kosumi.learner import life_guide  # noqa: E402
from kosumi.learner.go import life_drills  # noqa: E402


def lessons_from(weights, areas, random):
    graph, lessons, count = guided_search.new_graph(300, weights), life_drills.new_lessons(2000), 0
    for area in areas:
        count = life_drills.drill(graph, area, random, lessons, count)
    return lessons, np.arange(min(count, 2000))


def test_training_improves_the_guide_and_the_compiled_one_gives_the_same(monkeypatch):
    """It is judged on other shapes than it learns from, by what the shipped guide finds there."""
    monkeypatch.setattr(life_guide, "_NEW_IN_A_ROUND", 600)
    monkeypatch.setattr(life_guide, "_BATCH", 64)
    monkeypatch.setattr(life_guide, "_EASY_ROUNDS", 1)
    torch.manual_seed(0)
    random, model = np.random.default_rng(0), life_guide.Model()
    areas = list(itertools.islice(life_drills.made_up_areas(random), 60))
    exam = lessons_from(guide.shipped_weights(), areas[40:], random)
    before = life_guide._losses(model, *exam).detach()
    assert len(list(life_guide.fit(model, areas[:40], 2, random))) == 2
    value, moves = life_guide._losses(model, *exam).detach() / before
    assert moves < 0.95, (value, moves)

    graph = guided_search.new_graph(300, guide.aligned(model.rows()))
    lessons = life_drills.new_lessons(300)
    next(area for area in areas if life_drills.drill(graph, area, random, lessons, 0))
    value, _ = life_guide.outputs(model, lessons, np.arange(1))
    assert value.item() != 0
    assert value.sigmoid().item() == pytest.approx(graph.states[0]["guess"], abs=1e-5)
