"""The network on a processor, compiled. It computes what `model.Model` does, but for rounding."""

import numpy as np

from kosumi.base.jit import Array, compiled, inner
from kosumi.engine.network import planes
from kosumi.engine.network import weights as w
from kosumi.engine.network.bases import TILE
from kosumi.engine.network.blocks import BLOCK_COLUMNS, BLOCK_ROWS, multiply_floats
from kosumi.engine.network.planes import PLANES
from kosumi.engine.network.registers import BYTES, LANES
from kosumi.engine.network.vectors import dot, gather, rectify
from kosumi.engine.network.weights import HEAD_WIDTH, POINT_OUTPUTS
from kosumi.engine.network.winograd import (
    activate,
    address,
    aligned_zeros,
    convolve,
    to_panels,
    workspace,
)


class Trunk:
    def __init__(self, weights: w.Weights) -> None:
        shape, arrays = weights
        blocks, spare = range(shape.blocks), -shape.width % BLOCK_COLUMNS

        def widened(array: Array, *axes: int) -> Array:
            """Idle channels fill the last panel."""
            return np.pad(array, [(0, spare * (axis in axes)) for axis in range(array.ndim)])

        layers = [f"blocks.{block}.{name}" for block in blocks for name in ("first", "second")]
        biases = np.stack([arrays[f"{name}.bias"] for name in ("stem", *layers)])
        pools = np.zeros((shape.blocks, 2, shape.width, shape.width), np.float32)
        for block in filter(shape.pools, blocks):
            pools[block] = arrays[f"blocks.{block}.pool.weight"].T.reshape(pools.shape[1:])
            biases[2 * block + 1] += arrays[f"blocks.{block}.pool.bias"]
        head = widened(arrays["head.weight"], 1)
        self._body = (
            *to_panels(widened(arrays["stem.weight"][None], 1)),
            *to_panels(widened(np.stack([arrays[f"{name}.weight"] for name in layers]), 1, 2)),
            widened(biases, 1),
            widened(pools, 2, 3),
            np.array([shape.pools(block) for block in blocks]),
            shape.is_residual,
        )
        self._heads = (
            head.reshape(-1, BLOCK_COLUMNS, head.shape[1]).transpose(0, 2, 1).copy(),
            arrays["head.bias"],
            arrays["points.weight"],
            arrays["points.bias"],
            *(
                part
                for name in ("hidden", "whole")
                for part in (arrays[f"{name}.weight"].T.copy(), arrays[f"{name}.bias"])
            ),
        )

    def __call__(self, marks: Array, size: int, dans: Array) -> tuple[Array, Array]:
        """The outputs of each point, [position, point, output], and of each whole board."""
        points = np.empty((*marks.shape, POINT_OUTPUTS), np.float32)
        whole = np.empty((len(marks), w.BOARD_OUTPUTS), np.float32)
        tables = planes.by_mark(), planes.by_place(size), planes.by_rank()
        _run(marks, size, dans, tables, self._body, self._heads, points, whole)
        return points, whole


@compiled
def _run(
    marks: Array,
    size: int,
    dans: Array,
    tables: tuple[Array, Array, Array],
    body: tuple[Array, Array, Array, Array, Array, Array, Array, bool],
    heads: tuple[Array, ...],
    points: Array,
    whole: Array,
) -> None:
    """Boards have a margin of zeros, and room for whole tiles."""
    stem, stem_units, kernels, units, biases, pools, is_pooled, is_residual = body
    width, side = biases.shape[1], -(-size // TILE) * TILE + 2
    inputs = aligned_zeros(side * side * PLANES).reshape(side, side, PLANES)
    board = aligned_zeros(side * side * width).reshape(side, side, width)
    middle = aligned_zeros(side * side * width).reshape(side, side, width)
    room = workspace(size, max(width, PLANES))
    slots, maxima = room[0], aligned_zeros(max(width, PLANES))
    nothing = aligned_zeros(LANES).reshape(1, 1, LANES)
    spare = aligned_zeros(3 * (width + w.HIDDEN_WIDTH + HEAD_WIDTH)).reshape(3, -1)
    line = aligned_zeros((side + BLOCK_ROWS) * HEAD_WIDTH).reshape(-1, HEAD_WIDTH)
    for n in range(len(marks)):
        _fill_planes(marks[n], size, tables[0], tables[1], tables[2][dans[n]], inputs)
        maxima.fill(1)
        convolve(inputs, maxima, stem[0], stem_units[0], room, size)
        activate(slots, biases[0], nothing, board, maxima, size)
        for block in range(len(pools)):
            first, second = 2 * block, 2 * block + 1
            bias = biases[first + 1]
            if is_pooled[block]:
                _pool(board, size, spare[0], spare[1])
                _affine(spare[0], pools[block, 0], bias, spare[2])
                _affine(spare[1], pools[block, 1], spare[2], spare[0])
                bias = spare[0, :width]
            convolve(board, maxima, kernels[first], units[first], room, size)
            activate(slots, bias, nothing, middle, maxima, size)
            convolve(middle, maxima, kernels[second], units[second], room, size)
            skip = board if is_residual else nothing
            activate(slots, biases[second + 1], skip, board, maxima, size)
        _heads(board, size, heads, line, spare, points[n], whole[n])


@inner
def _fill_planes(
    marks: Array, size: int, by_mark: Array, by_place: Array, rank: Array, inputs: Array
) -> None:
    for row in range(size):
        for column in range(size):
            point = row * size + column
            marked, placed, cell = (
                by_mark[marks[point]],
                by_place[point],
                inputs[row + 1, column + 1],
            )
            for plane in range(len(cell)):
                cell[plane] = marked[plane] + placed[plane] + rank[plane]


@inner
def _pool(board: Array, size: int, mean: Array, most: Array) -> None:
    for c in range(board.shape[2]):
        mean[c] = most[c] = 0
    for row in range(1, size + 1):
        for column in range(1, size + 1):
            gather((address(board[row, column]), address(mean), address(most), board.shape[2]))
    for c in range(board.shape[2]):
        mean[c] /= size * size


@inner
def _affine(source: Array, matrix: Array, bias: Array, target: Array) -> None:
    for j in range(matrix.shape[1]):
        target[j] = bias[j]
    for i in range(len(matrix)):
        factor, row = source[i], matrix[i]
        for j in range(len(row)):
            target[j] += factor * row[j]


@inner
def _heads(
    board: Array,
    size: int,
    heads: tuple[Array, ...],
    line: Array,
    spare: Array,
    points: Array,
    whole: Array,
) -> None:
    head, head_bias, to_points, points_bias, to_hidden, hidden_bias, to_whole, whole_bias = heads
    width, summary, hidden = board.shape[2], spare[0], spare[1]
    for c in range(2 * HEAD_WIDTH):
        summary[c] = 0
    for row in range(size):
        for column in range(0, size, BLOCK_ROWS):
            for panel in range(len(head)):
                source, factors = address(board[row + 1, column + 1]), address(head[panel])
                target = address(line[column]) + BYTES * panel * BLOCK_COLUMNS
                multiply_floats((source, width, factors, target, HEAD_WIDTH))
        for column in range(size):
            seen = address(line[column])
            rectify((seen, address(head_bias), HEAD_WIDTH))
            gather((seen, address(summary), address(summary) + BYTES * HEAD_WIDTH, HEAD_WIDTH))
            for output in range(POINT_OUTPUTS):
                target = address(points[row * size + column]) + BYTES * output
                dot((seen, address(to_points[output]), HEAD_WIDTH, target))
                points[row * size + column, output] += points_bias[output]
    for c in range(HEAD_WIDTH):
        summary[c] /= size * size
    summary[2 * HEAD_WIDTH] = size * size / 361
    _affine(summary, to_hidden, hidden_bias, hidden)
    for c in range(len(to_whole)):
        hidden[c] = max(hidden[c], 0)
    _affine(hidden, to_whole, whole_bias, whole)
