"""The network on a processor, compiled. It computes what `model.Model` does."""

import numpy as np

from kosumi.engine.jit import Array, compiled, inner
from kosumi.engine.network import planes
from kosumi.engine.network import weights as w
from kosumi.engine.network.planes import PLANES
from kosumi.engine.network.vectors import (
    BLOCK_COLUMNS,
    BLOCK_ROWS,
    LANES,
    dot,
    gather,
    multiply_block,
    rectify_sum,
)
from kosumi.engine.network.weights import HEAD_WIDTH, POINT_OUTPUTS
from kosumi.engine.network.winograd import (
    BYTES,
    SKEW,
    TILE,
    WINDOW,
    activate,
    aligned_zeros,
    convolve,
    to_panels,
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
            to_panels(widened(arrays["stem.weight"][None], 1)),
            to_panels(widened(np.stack([arrays[f"{name}.weight"] for name in layers]), 1, 2)),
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
    body: tuple[Array, Array, Array, Array, Array, bool],
    heads: tuple[Array, ...],
    points: Array,
    whole: Array,
) -> None:
    """Boards have a margin of zeros, and room for whole tiles."""
    stem, kernels, biases, pools, is_pooled, is_residual = body
    width, tiles = biases.shape[1], -(-size // TILE)
    side = tiles * TILE + 2
    inputs = aligned_zeros(side * side * PLANES).reshape(side, side, PLANES)
    board = aligned_zeros(side * side * width).reshape(side, side, width)
    middle = aligned_zeros(side * side * width).reshape(side, side, width)
    slot = -(-tiles * tiles // BLOCK_ROWS) * BLOCK_ROWS * max(width, PLANES) + SKEW
    products = aligned_zeros((WINDOW * WINDOW + 1) * slot).reshape(-1, slot)
    between = aligned_zeros(WINDOW * WINDOW * LANES)
    nothing = aligned_zeros(LANES).reshape(1, 1, LANES)
    spare = aligned_zeros(3 * (width + w.HIDDEN_WIDTH + HEAD_WIDTH)).reshape(3, -1)
    line = aligned_zeros((side + BLOCK_ROWS) * HEAD_WIDTH).reshape(-1, HEAD_WIDTH)
    for n in range(len(marks)):
        _fill_planes(marks[n], size, tables[0], tables[1], tables[2][dans[n]], inputs)
        convolve(inputs, stem[0], products, between, tiles)
        activate(products, between, biases[0], nothing, board, size)
        for block in range(len(pools)):
            bias = biases[2 * block + 1]
            if is_pooled[block]:
                _pool(board, size, spare[0], spare[1])
                _affine(spare[0], pools[block, 0], bias, spare[2])
                _affine(spare[1], pools[block, 1], spare[2], spare[0])
                bias = spare[0, :width]
            convolve(board, kernels[2 * block], products, between, tiles)
            activate(products, between, bias, nothing, middle, size)
            convolve(middle, kernels[2 * block + 1], products, between, tiles)
            skip = board if is_residual else nothing
            activate(products, between, biases[2 * block + 2], skip, board, size)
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
            gather((_at(board[row, column]), _at(mean), _at(most), board.shape[2]))
    for c in range(board.shape[2]):
        mean[c] /= size * size


@inner
def _at(array: Array) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]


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
                source, factors = _at(board[row + 1, column + 1]), _at(head[panel])
                target = _at(line[column]) + BYTES * panel * BLOCK_COLUMNS
                multiply_block((source, width, factors, target, HEAD_WIDTH, factors))
        for column in range(size):
            seen, nothing = _at(line[column]), _at(board)
            for lane in range(0, BYTES * HEAD_WIDTH, BYTES * LANES):
                rectify_sum((seen + lane, _at(head_bias) + lane, nothing, seen + lane))
            gather((seen, _at(summary), _at(summary) + BYTES * HEAD_WIDTH, HEAD_WIDTH))
            for output in range(POINT_OUTPUTS):
                target = _at(points[row * size + column]) + BYTES * output
                dot((seen, _at(to_points[output]), HEAD_WIDTH, target))
                points[row * size + column, output] += points_bias[output]
    for c in range(HEAD_WIDTH):
        summary[c] /= size * size
    summary[2 * HEAD_WIDTH] = size * size / 361
    _affine(summary, to_hidden, hidden_bias, hidden)
    for c in range(len(to_whole)):
        hidden[c] = max(hidden[c], 0)
    _affine(hidden, to_whole, whole_bias, whole)
