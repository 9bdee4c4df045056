"""The Muon optimiser (Jordan et al., 2024): momentum, made nearly orthogonal before each step.

torch's own works in bfloat16, which takes a third of all training time on a CPU that lacks it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_ITERATIONS, _LINEAR, _CUBIC, _QUINTIC = 5, 3.4445, -4.775, 2.0315


class Muon(torch.optim.Optimizer):
    """For matrices that are no taller than they are wide."""

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    def step(self, closure: Any = None) -> Any:
        [group] = self.param_groups
        with torch.no_grad():
            for matrix in group["params"]:
                mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
                mean.lerp_(matrix.grad, 1 - _MOMENTUM)
                matrix *= 1 - group["lr"] * group["weight_decay"]
                matrix -= group["lr"] * _orthogonalised(matrix.grad.lerp(mean, _MOMENTUM))


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz iterations, which bring every singular value near 1."""
    matrix = matrix / matrix.square().sum().sqrt().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = _LINEAR * matrix + (_CUBIC * gram + _QUINTIC * gram @ gram) @ matrix
    return matrix
