"""A weights file: a NumPy archive of the arrays of `model.Model`, by torch's names for them."""

import io
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array
from kosumi.engine.network.planes import PLANES

FORMAT = 1
HEAD_WIDTH, HIDDEN_WIDTH, MOVES_AHEAD = 64, 64, 3
# A point's outputs, and the whole board's.
BEST_MOVE, OWNER, NEXT_MOVES, POINT_OUTPUTS = 0, 1, 2, 2 + MOVES_AHEAD
BEST_PASS, NEXT_PASS, CORRECTION, STEEPNESS, BOARD_OUTPUTS = range(5)
# Komi enters after the network, so that a point of komi moves the lead by exactly one point:
#     lead = the sum of tanh(OWNER) + CORRECTION_UNIT * CORRECTION + the komi received
#     the logit of winning = lead * (LEAST_STEEPNESS + STEEPNESS_UNIT * softplus(STEEPNESS))
CORRECTION_UNIT, LEAST_STEEPNESS, STEEPNESS_UNIT = 5.0, 0.09, 0.2


class Shape(NamedTuple):
    """Without `is_residual` the blocks are a plain stack, with no skips and no pooling."""

    blocks: int
    width: int
    is_residual: bool = True

    def pools(self, block: int) -> bool:
        return self.is_residual and block % 3 == 2

    def grows_into(self, other: "Shape") -> bool:
        blocks = max(self.blocks, other.blocks) if self.is_residual else self.blocks
        return self._replace(blocks=blocks) == other

    def __str__(self) -> str:
        return f"{self.blocks} {'' if self.is_residual else 'plain '}blocks of width {self.width}"


class Weights(NamedTuple):
    shape: Shape
    arrays: dict[str, Array]


def shipped_path(name: str) -> Path:
    return Path(str(resources.files("kosumi.engine.network") / f"{name}.npz"))


def weights_path(name: Path | None) -> Path:
    return name or shipped_path("default")


def read_weights(name: Path | None) -> Weights:
    path = weights_path(name)
    hint = "give a file that `kosumi train` wrote"
    try:
        content = path.read_bytes()
    except OSError as problem:
        raise error(
            Code.CANNOT_READ, path, f"cannot read the weights: {problem.strerror}", hint
        ) from None
    try:
        with np.load(io.BytesIO(content)) as file:
            version, (blocks, width, is_residual) = file["format"], file["shape"].tolist()
            shape = Shape(blocks, width, bool(is_residual))
            sizes = _sizes(shape) if version == FORMAT and blocks < len(file) else {}
            arrays = {key: file[key].astype(np.float32) for key in sizes}
    except Exception:  # numpy and zipfile raise many kinds for a damaged file.
        arrays = {}
    if not arrays or not all(
        a.shape == sizes[k] and np.isfinite(a).all() for k, a in arrays.items()
    ):
        raise error(Code.BAD_WEIGHTS, path, f"not Kosumi weights of format {FORMAT}", hint)
    return Weights(shape, arrays)


def _sizes(shape: Shape) -> dict[str, tuple[int, ...]]:
    width = shape.width
    layers: dict[str, tuple[int, ...]] = {
        "stem": (width, PLANES, 3, 3),
        "head": (HEAD_WIDTH, width),
        "points": (POINT_OUTPUTS, HEAD_WIDTH),
        "hidden": (HIDDEN_WIDTH, 2 * HEAD_WIDTH + 1),
        "whole": (BOARD_OUTPUTS, HIDDEN_WIDTH),
    }
    for block in range(shape.blocks):
        layers[f"blocks.{block}.first"] = layers[f"blocks.{block}.second"] = (width, width, 3, 3)
        if shape.pools(block):
            layers[f"blocks.{block}.pool"] = (width, 2 * width)
    sizes = {f"{name}.weight": size for name, size in layers.items()}
    return sizes | {f"{name}.bias": size[:1] for name, size in layers.items()}
