import numpy as np
import pytest
from support import SAMPLE, SMALL_GAME, need_module

from kosumi.engine.network.planes import PLANES
from kosumi.engine.network.runtime import Network
from kosumi.engine.network.trunk import Trunk
from kosumi.engine.records.game import read_games
from kosumi.engine.replay import replay


@pytest.mark.parametrize(("size", "width"), [(9, 32), (13, 96), (15, 32), (19, 64)])
def test_our_trunk_equals_torchs(size, width):
    need_module("torch")
    import torch
    from torch.nn.functional import conv2d

    from kosumi.learner.network.model import _sharpened

    torch.manual_seed(size)
    shapes = {"stem": (1, width, 31, 3, 3), "kernels": (4, width, width, 3, 3)}
    shapes |= {"biases": (5, width), "pools": (2, width, width)}
    weights = {name: torch.randn(shape) / 15 for name, shape in shapes.items()}
    weights["pools"][0] = 0
    layers = [
        {"weight": kernel, "bias": bias, "padding": 1}
        for kernel, bias in zip(
            [*weights["stem"], *weights["kernels"]], weights["biases"], strict=True
        )
    ]
    planes = torch.rand(3, size, size, PLANES)
    board = conv2d(_sharpened(planes).permute(0, 3, 1, 2), **layers[0]).relu()
    for pool, first, second in zip(weights["pools"], layers[1::2], layers[2::2], strict=True):
        inner = conv2d(board, **first) + (board.mean((2, 3)) @ pool.T)[:, :, None, None]
        board = (board + conv2d(inner.relu(), **second)).relu()
    ours = Trunk({name: array.numpy() for name, array in weights.items()})(planes.numpy())
    np.testing.assert_allclose(ours, board.permute(0, 2, 3, 1), atol=2e-3)


def test_the_shipped_network_is_the_same_in_floats_and_in_eight_bits(tmp_path):
    (tmp_path / "small.sgf").write_text(SMALL_GAME)
    for file, step in ((SAMPLE, 5), (tmp_path / "small.sgf", 1)):
        [game] = read_games(file)
        positions = replay(game)[1::step]
        exact, rounded = (
            Network(in_floats=way).evaluate(positions, game.size, 7.5) for way in (True, False)
        )
        assert 0 < abs(exact.lead - rounded.lead).mean() < 1.5
        assert abs(exact.ownership - rounded.ownership).mean() < 0.02
        assert (exact.policy.argmax(1) == rounded.policy.argmax(1)).mean() > 0.7
