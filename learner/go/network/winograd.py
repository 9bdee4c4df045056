"""A 3x3 convolution for training on a CPU, by Winograd's F(4x4, 3x3).

The board is cut into tiles of 4x4 points, each seen through a window of 6x6. After a change of
basis a tile needs 36 products where the direct way needs 144 (Lavin and Gray, 2016).
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from kosumi.base.jit import Array, cached
from kosumi.engine.network.bases import powers

_TILE, _WINDOW = 4, 6
_POINTS = (0.0, 1.0, -1.0, 2.0, -0.5)  # With infinity, where the polynomials are evaluated.


def _powers(count: int) -> Array:
    return powers(_POINTS, count)


_INPUT_BASIS = np.linalg.inv(_powers(_WINDOW)).T.astype(np.float32, order="C")
_OUTPUT_BASIS = np.pad(_powers(_TILE), ((0, 0), (1, 1))).astype(np.float32)
_KERNEL_BASIS = torch.from_numpy(np.kron(_powers(3), _powers(3)).astype(np.float32))


def convolve(board: Tensor, kernel: Tensor) -> Tensor:
    """The same as `conv2d(board, kernel, padding=1)`, for square boards in single precision."""
    outputs, inputs = kernel.shape[:2]
    factors = _KERNEL_BASIS @ kernel.permute(2, 3, 1, 0).reshape(9, -1)
    points = board.permute(0, 2, 3, 1)
    result: Tensor = _Convolution.apply(points, factors.view(-1, inputs, outputs))  # type: ignore[no-untyped-call]
    return result.permute(0, 3, 1, 2)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, points: Tensor, factors: Tensor) -> Tensor:
        tiles = _to_tiles(points, _INPUT_BASIS)
        context.save_for_backward(tiles, factors)
        return _to_points(tiles @ factors, _OUTPUT_BASIS, points)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor | None, Tensor]:
        tiles, factors = context.saved_tensors
        slopes = _to_tiles(slope, _OUTPUT_BASIS)
        of_points = None
        if context.needs_input_grad[0]:
            of_points = _to_points(slopes @ factors.mT.contiguous(), _INPUT_BASIS, slope)
        return of_points, tiles.mT @ slopes


def _to_tiles(points: Tensor, basis: Array) -> Tensor:
    boards, size, _, channels = points.shape
    tiles = torch.empty(_WINDOW**2, boards * (-(-size // _TILE)) ** 2, channels)
    _spread(points.detach().contiguous().numpy(), basis, tiles.numpy())
    return tiles


def _to_points(tiles: Tensor, basis: Array, like: Tensor) -> Tensor:
    points = torch.empty(*like.shape[:3], tiles.shape[2])
    _collect(tiles.numpy(), basis.T.copy(), points.numpy())
    return points


@numba.njit(fastmath=True, inline="always")  # type: ignore[untyped-decorator]
def _mix(
    basis: Array,
    source: Array,
    start: int,
    step: int,
    target: Array,
    to: int,
    stride: int,
    count: int,
    adds: bool,
) -> None:
    """Six runs of `target` become the basis times six runs of `source`, each `count` long."""
    # Unsigned indexes need no check for a negative value, so the loop is vectorised.
    first, gap = np.uint64(start), np.uint64(step)
    for row in range(_WINDOW):
        at = np.uint64(to + row * stride)
        a, b, c = basis[row, 0], basis[row, 1], basis[row, 2]
        d, e, f = basis[row, 3], basis[row, 4], basis[row, 5]
        for n in range(np.uint64(count)):
            i = first + np.uint64(n)
            j = i + gap + gap + gap
            value = a * source[i] + b * source[i + gap] + c * source[i + gap + gap]
            value += d * source[j] + e * source[j + gap] + f * source[j + gap + gap]
            place = at + np.uint64(n)
            target[place] = target[place] + value if adds else value


@cached
@numba.njit(nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _spread(points: Array, basis: Array, tiles: Array) -> None:
    """tiles[:, n] becomes basis @ window n @ basis.T, for each channel."""
    boards, size, _, channels = points.shape
    across = -(-size // _TILE)
    line, plane = (across * _TILE + 2) * channels, tiles[0].size
    padded = np.zeros((across * _TILE + 2) * line, np.float32)
    band = np.empty(_WINDOW * line, np.float32)
    source, target, run = points.ravel(), tiles.ravel(), size * channels
    for board in range(boards):
        for row in range(size):
            _copy(source, (board * size + row) * run, padded, (row + 1) * line + channels, run)
        for row in range(across):
            _mix(basis, padded, row * _TILE * line, line, band, 0, line, line, False)
            for i in range(_WINDOW):
                for column in range(across):
                    at = i * line + column * _TILE * channels
                    to = i * _WINDOW * plane + ((board * across + row) * across + column) * channels
                    _mix(basis, band, at, channels, target, to, plane, channels, False)


@cached
@numba.njit(nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _collect(tiles: Array, basis: Array, points: Array) -> None:
    """The transpose of `_spread`: where windows overlap, they add up."""
    boards, size, _, channels = points.shape
    across = -(-size // _TILE)
    line, plane = (across * _TILE + 2) * channels, tiles[0].size
    padded = np.empty((across * _TILE + 2) * line, np.float32)
    band = np.empty(_WINDOW * line, np.float32)
    source, target, run = tiles.ravel(), points.ravel(), size * channels
    for board in range(boards):
        padded.fill(0)
        for row in range(across):
            band.fill(0)
            for i in range(_WINDOW):
                for column in range(across):
                    at = i * _WINDOW * plane + ((board * across + row) * across + column) * channels
                    to = i * line + column * _TILE * channels
                    _mix(basis, source, at, plane, band, to, channels, channels, True)
            _mix(basis, band, 0, line, padded, row * _TILE * line, line, line, True)
        for row in range(size):
            _copy(padded, (row + 1) * line + channels, target, (board * size + row) * run, run)


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _copy(source: Array, start: int, target: Array, to: int, count: int) -> None:
    for n in range(np.uint64(count)):
        target[np.uint64(to) + np.uint64(n)] = source[np.uint64(start) + np.uint64(n)]
