import json
import random
import sys

import numpy as np
import pytest
from support import ROOT, SAMPLE, json_lines, need_module, need_program

from kosumi.engine.errors import EngineError
from kosumi.engine.katago import KataGo
from kosumi.learner.network import corpus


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


def test_a_teacher_that_dies_is_reported_with_its_last_words(tmp_path):
    fake = tmp_path / "katago"
    fake.write_text(f"#!{sys.executable}\nraise SystemExit('no such model')")
    fake.chmod(0o755)
    with KataGo(str(fake), fake, 1) as teacher, pytest.raises(EngineError, match="no such model"):
        list(teacher.analyse([{}]))


def test_training_labels_fits_resumes_and_gives_weights_that_play(kosumi, tmp_path):
    need_module("torch")
    katago = need_program("katago")
    import torch

    (tmp_path / "games").mkdir()
    (tmp_path / "games" / "sample.sgf").write_bytes(SAMPLE.read_bytes())
    for seed in range(3):
        (tmp_path / "games" / f"{seed}.sgf").write_bytes(record(random_moves(seed)))
    work = tmp_path / "work"
    command = [
        "train",
        tmp_path / "games",
        "--work",
        work,
        "--labels",
        30,
        "--blocks",
        3,
        "--width",
        8,
    ]
    kosumi(*command, "--steps", 2, "--katago", katago)
    with np.load(next((work / "labels" / "train").iterdir())) as shard:
        assert len(shard["labels"]) == 30
        assert shard["labels"]["ownership"].any()
    first = (work / "network.onnx").read_bytes()

    resumed = kosumi(*command, "--steps", 4, "--katago", "no longer needed", "--json")
    assert torch.load(work / "checkpoint.pt", weights_only=True)["step"] == 4
    assert (work / "network.onnx").read_bytes() != first
    weights = json.loads(resumed.stdout)["weights"]
    [game] = json_lines(kosumi("predict", SAMPLE, "--weights", weights, "--json"), "predict")
    assert len(game["top"]) == len(game["played"])
    assert "3 blocks of width 8" in kosumi(*command, "--width", 16, status=1).stderr

    def one_step_from(*start):
        (work / "checkpoint.pt").unlink()
        kosumi(*command, *start, "--steps", 1, "--blocks", 6, "--width", 64, "-o", tmp_path / "n")
        [new] = json_lines(
            kosumi("predict", SAMPLE, "--weights", tmp_path / "n", "--json"), "predict"
        )
        return np.mean([a[0] in b for a, b in zip(new["top"], shipped["top"], strict=True)])

    [shipped] = json_lines(kosumi("predict", SAMPLE, "--json"), "predict")
    assert one_step_from("--from", ROOT / "engine" / "network" / "default.onnx") > 0.7
    assert one_step_from() < 0.3


@pytest.mark.parametrize("size", [9, 12, 19])
def test_winograds_convolution_and_its_gradients_equal_torchs(size):
    need_module("torch")
    import torch

    from kosumi.learner.network.winograd import convolve

    torch.manual_seed(size)
    board = torch.randn(2, 5, size, size, requires_grad=True)
    kernel, weights = torch.randn(7, 5, 3, 3, requires_grad=True), torch.randn(2, 7, size, size)
    results = [convolve(board, kernel), torch.nn.functional.conv2d(board, kernel, padding=1)]
    ours, theirs = (
        [r, *torch.autograd.grad((r * weights).sum(), (board, kernel))] for r in results
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


def test_our_muon_takes_torchs_steps():
    need_module("torch")
    import torch

    from kosumi.learner.network.muon import Muon

    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(8, 72)) for _ in range(2))
    optimisers = Muon([ours], 0.03), torch.optim.Muon([theirs], weight_decay=0.03)
    for gradient in torch.randn(3, 8, 72):
        ours.grad, theirs.grad = gradient, gradient.clone()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = 0.1
            optimiser.step()
    torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=0)
