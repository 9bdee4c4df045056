"""A KataGo net of model version 8, read from its file and run by torch.

KataGo's own program cannot use a GPU unless it was built for one, and answers in JSON; this labels
as many positions as the device can compute.
"""

import gzip
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array

Layer = Callable[[Tensor], Tensor]
_VERSION, _POINT_INPUTS, _BOARD_INPUTS = 8, 22, 19
_PADDED_INPUTS = 24  # A GPU's matrix units want a multiple of 8.
_POINTS_IN_A_UNIT = 20
_WORD = re.compile(rb"\s*(@BIN@|\S+)")


class Opinion(NamedTuple):
    """The mover's view, with pass as the last move."""

    logits: Tensor
    win_rate: Tensor
    lead: Tensor
    ownership: Tensor


class Teacher:
    def __init__(self, path: Path, device: str, is_rough: bool = False) -> None:
        """If `is_rough`, a processor computes the blocks in bfloat16."""
        self.device, self._is_rough, self._offset = device, is_rough, 0
        self._precision = torch.float32 if device == "cpu" else torch.float16
        hint = "conda-forge's KataGo has two that suit: g170's b6 and b10"
        try:
            self._data = gzip.decompress(path.read_bytes())
            if self._numbers(3) != [_VERSION, _POINT_INPUTS, _BOARD_INPUTS]:
                raise ValueError
            self._read_layers()
        except (ValueError, EOFError, zlib.error, gzip.BadGzipFile):
            cause = f"not a KataGo net of model version {_VERSION}"
            raise error(Code.BAD_WEIGHTS, path, cause, hint) from None
        except OSError as problem:
            raise error(
                Code.CANNOT_READ, path, f"cannot read the net: {problem.strerror}", hint
            ) from None
        self._bits = (1 << torch.arange(_PADDED_INPUTS, device=device)).int()

    @torch.inference_mode()
    def __call__(self, flags: Array, numbers: Array) -> Opinion:
        """From each point's inputs, as the bits of flags[batch, row, column], and the board's."""
        bits = torch.from_numpy(flags).to(self.device)[..., None] & self._bits
        planes = (bits != 0).to(self._precision).permute(0, 3, 1, 2)
        whole = torch.from_numpy(numbers).to(self.device, self._precision)
        board = self._stem(planes) + self._from_numbers(whole)[:, :, None, None]
        with torch.autocast("cpu", torch.bfloat16, self._is_rough):
            for block in self._blocks:
                board += block(board)
        board = self._last_norm(board)
        pooled = _pooled(self._policy_pool(board))
        shifted = self._policy_points(board) + self._policy_shift(pooled)[:, :, None, None]
        logits = torch.cat([self._moves(shifted).flatten(1), self._pass(pooled)], 1).float()
        seen = self._value_points(board)
        mean, size = seen.mean((2, 3)), _size(seen)
        hidden = self._hidden(torch.cat([mean, mean * size, mean * (size**2 - 0.1)], 1)).relu()
        outcome = self._outcome(hidden).float()
        lead = _POINTS_IN_A_UNIT * self._scores(hidden)[:, 2].float()
        ownership = self._owners(seen).flatten(1).float().tanh()
        return Opinion(logits, (outcome[:, 0] - outcome[:, 1]).sigmoid(), lead, ownership)

    def _read_layers(self) -> None:
        """In the order of the file."""
        blocks = self._numbers(6)[0]
        self._stem, self._from_numbers = self._convolution(), self._matrix()
        self._blocks = [self._block() for _ in range(blocks)]
        self._last_norm = self._norm()
        self._word()
        self._policy_points = self._convolution()
        self._policy_pool = _chain(self._convolution(), self._norm())
        self._policy_shift = self._matrix()
        self._moves, self._pass = _chain(self._norm(), self._convolution()), self._matrix()
        self._word()
        self._value_points = _chain(self._convolution(), self._norm())
        self._hidden = _chain(self._matrix(), self._bias())
        self._word()
        self._outcome = _chain(self._matrix(), self._bias())
        self._scores = _chain(self._matrix(), self._bias())
        self._owners = self._convolution()

    def _block(self) -> Layer:
        kind, _ = self._word(), self._word()
        norm, first = self._norm(), self._convolution()
        if kind == b"ordinary_block":
            return _chain(norm, first, self._norm(), self._convolution())
        if kind != b"gpool_block":
            raise ValueError
        shift = _chain(self._convolution(), self._norm(), _pooled, self._matrix())

        def pooling(board: Tensor) -> Tensor:
            return first(board) + shift(board)[:, :, None, None]

        return _chain(norm, pooling, self._norm(), self._convolution())

    def _convolution(self) -> Layer:
        rows, columns, inputs, outputs, _, _ = self._numbers(6)
        kernel = self._floats(rows, columns, inputs, outputs).permute(3, 2, 0, 1)
        if inputs == _POINT_INPUTS:
            kernel = functional.pad(kernel, (0, 0, 0, 0, 0, _PADDED_INPUTS - inputs))
        kernel = kernel.to(self._precision).contiguous(memory_format=torch.channels_last)
        return lambda board: functional.conv2d(board, kernel, padding=rows // 2)

    def _norm(self) -> Layer:
        """With the ReLU that follows each."""
        [width] = self._numbers(1)
        least, has_scale, has_bias = (float(self._word()) for _ in range(3))
        mean, variance = self._floats(width), self._floats(width)
        scale = self._floats(width) if has_scale else torch.ones_like(mean)
        bias = self._floats(width) if has_bias else torch.zeros_like(mean)
        self._word()
        # cuDNN refuses an epsilon as small as KataGo's.
        variance = variance + least - 1e-4
        return lambda x: functional.batch_norm(x, mean, variance, scale, bias, eps=1e-4).relu_()

    def _matrix(self) -> Layer:
        matrix = self._floats(*self._numbers(2)).to(self._precision)
        return lambda rows: rows @ matrix

    def _bias(self) -> Layer:
        bias = self._floats(*self._numbers(1)).to(self._precision)
        return lambda rows: rows + bias

    def _word(self) -> bytes:
        found = _WORD.match(self._data, self._offset)
        if not found:
            raise ValueError
        self._offset = found.end()
        return found[1]

    def _numbers(self, count: int) -> list[int]:
        """Those that follow a name."""
        self._word()
        return [int(self._word()) for _ in range(count)]

    def _floats(self, *shape: int) -> Tensor:
        count, first = int(np.prod(shape)), self._word()
        if first == b"@BIN@":
            values = np.frombuffer(self._data, "<f4", count, self._offset).copy()
            self._offset += values.nbytes
        else:
            words = [first, *(self._word() for _ in range(count - 1))]
            values = np.array(list(map(float, words)), np.float32)
        return torch.from_numpy(values.reshape(shape)).to(self.device)


def _chain(*layers: Layer) -> Layer:
    def through(values: Tensor) -> Tensor:
        for layer in layers:
            values = layer(values)
        return values

    return through


def _size(board: Tensor) -> float:
    return (board.shape[2] - 14) / 10


def _pooled(board: Tensor) -> Tensor:
    mean = board.mean((2, 3))
    return torch.cat([mean, mean * _size(board), board.amax((2, 3))], 1)
