import json
import random
import threading

import numpy as np
import pytest
from support import SAMPLE, SMALL_GAME, json_lines, need_module, need_program

from kosumi.engine.katago import packaged_net
from kosumi.engine.network import planes
from kosumi.engine.network.runtime import Network
from kosumi.engine.network.trunk import Trunk
from kosumi.engine.network.weights import OWNER, read_weights
from kosumi.learner.go.network import corpus, labels
from kosumi.learner.go.network.lessons import Lesson


def random_moves(seed, count=70):
    """Legal on any board: each stone has a row of its own colour, with empty rows between."""
    choose = random.Random(seed)
    black, white = ([(x, y) for x in range(19) for y in range(first, 19, 4)] for first in (0, 2))
    pairs = zip(choose.sample(black, count // 2), choose.sample(white, count // 2), strict=True)
    return [point for pair in pairs for point in pair]


def record(moves):
    nodes = "".join(f";{'BW'[i % 2]}[{chr(97 + x)}{chr(97 + y)}]" for i, (x, y) in enumerate(moves))
    return f"(;KM[6.5]{nodes})".encode()


def test_every_copy_of_a_held_out_game_stays_out_of_training():
    moves = random_moves(0)
    copies = {
        "mirrored": [(y, x) for x, y in moves],
        "cut short": [(18 - x, y) for x, y in moves[:40]],
        "transposed": [moves[64], *moves[1:64], moves[0], *moves[65:]],
    }
    sources = [(name, record(copy)) for name, copy in copies.items()]
    sources += [(f"other {seed}", record(random_moves(seed))) for seed in range(1, 200)]
    sources += [("repeat", record(random_moves(1))), ("illegal", record(moves + moves))]
    built, left_out = corpus.build_corpus(sources, [("master", record(moves))])
    assert set(built.name[built.split == corpus.HELD_OUT]) == set(copies)
    assert left_out == 2
    assert set(built.split) == {corpus.TRAIN, corpus.VALIDATION, corpus.TEST, corpus.HELD_OUT}


@pytest.fixture(scope="module")
def b6():
    need_module("torch")
    return packaged_net(need_program("katago"))


def test_training_labels_fits_resumes_and_gives_weights_that_play(kosumi, tmp_path, b6):
    import torch

    from kosumi.learner.go.network.samples import Sampler

    (tmp_path / "games").mkdir()
    (tmp_path / "games" / "sample.sgf").write_bytes(SAMPLE.read_bytes())
    (tmp_path / "small.sgf").write_text(SMALL_GAME)
    work = tmp_path / "work"
    command = ["train", tmp_path / "games", "--work", work, "--labels", 80, "--batch", 8]
    tiny = [*command, "--blocks", 2, "--width", 8]
    assert "not Kosumi weights" in kosumi(*tiny, "--teacher", SAMPLE, status=1).stderr
    kosumi(*tiny, "--steps", 2, "--teacher", b6)
    sampler = Sampler(labels.load_labels(work / "labels" / "train"), 200, "cpu")
    batch = sampler.batch(sampler.drawn(0))
    # The record's moves, the teacher's and the stones were all turned the same way.
    labelled = batch.win_rate >= 0
    policy, marks = batch.policy[labelled], batch.marks[labelled]
    assert (policy.argmax(1) == batch.next_moves[labelled, 0]).float().mean() > 0.2
    assert not policy[:, :-1][marks.flatten(1) % 4 != 1].any()
    assert (batch.next_moves[~labelled, 0] >= 0).float().mean() > 0.9
    first = (work / "network.npz").read_bytes()

    resumed = kosumi(*tiny, "--steps", 4, "--katago", "no longer needed", "--json")
    assert torch.load(work / "checkpoint.pt", weights_only=True)["step"] == 4
    assert (work / "network.npz").read_bytes() != first
    assert json.loads(resumed.stdout)["weights"] == str(work / "network.npz")
    assert "2 blocks of width 8" in kosumi(*tiny, "--width", 16, status=1).stderr

    def tops(*weights):
        return json_lines(kosumi("predict", tmp_path / "small.sgf", *weights, "--json"), "predict")[
            0
        ]["top"]

    def one_step(*options):
        (work / "checkpoint.pt").unlink()
        kosumi(*command, *options, "--steps", 1, "-o", tmp_path / "n")
        return np.mean(
            [a[0] in b for a, b in zip(tops("--weights", tmp_path / "n"), tops(), strict=True)]
        )

    assert one_step("--from", "default", "--blocks", 7) > 0.8
    assert str(read_weights(tmp_path / "n").shape) == "7 blocks of width 64"
    assert one_step("--preset", "darkforest", "--width", 8) < 0.5
    assert str(read_weights(tmp_path / "n").shape) == "5 plain blocks of width 8"


def labelled(teacher, folder, lesson):
    games, _ = corpus.build_corpus([("one", record(random_moves(1)))], [])
    path = labels.shard_path(folder, 0)
    labels.label_shard(Network(teacher), Network(), games, lesson, path, 0, threading.Event())
    return labels.load_labels(folder)[0]


def test_weak_games_teach_the_positions_whose_ownership_is_most_wrong(b6, tmp_path, monkeypatch):
    lesson = Lesson(9, 3, stride=3, is_weak=True)
    kept = labelled(b6, tmp_path / "some", lesson)
    monkeypatch.setattr(labels, "_SHARE_KEPT", 1)
    every = labelled(b6, tmp_path / "all", lesson)
    net, marks = read_weights("default"), every["marks"][:, :9, :9].reshape(-1, 81)
    points, _ = Trunk(net.layers())(planes.inputs(marks, 9, np.zeros(len(marks), int)), 9)
    theirs = every["ownership"][:, :9, :9].reshape(-1, 81) / 127
    gaps = np.square(np.tanh(points[..., OWNER]) - theirs).sum(1)
    is_kept = np.array([(kept["marks"] == one).all((1, 2)).any() for one in every["marks"]])
    assert 10 < len(kept) < len(every)
    assert gaps[is_kept].mean() > 2 * gaps[~is_kept].mean()


def test_the_teachers_own_games_have_legal_moves_and_a_komi_that_keeps_them_close(b6, tmp_path):
    shard = labelled(b6, tmp_path, Lesson(9, 3))
    assert len(shard) > 120
    assert ((shard["marks"] != 0).sum((1, 2)) == 81).all()
    assert np.median(abs(shard["lead"])) < 8
    assert abs(shard["ownership"][-1]).sum() / 127 > 60


def test_our_muon_takes_torchs_steps():
    need_module("torch")
    import torch

    from kosumi.learner.go.network.muon import Muon

    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(8, 72)) for _ in range(2))
    optimisers = Muon([ours], 0.03), torch.optim.Muon([theirs], weight_decay=0.03)
    for gradient in torch.randn(3, 8, 72):
        ours.grad, theirs.grad = gradient, gradient.clone()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = 0.1
            optimiser.step()
    torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=0)
