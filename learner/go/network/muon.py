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
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    def step(self, closure: Any = None) -> Any:
        [group] = self.param_groups
        with torch.no_grad():
            # Matrices of one shape go together, since a GPU would wait on each small product.
            for shape in dict.fromkeys(matrix.shape for matrix in group["params"]):
                matrices = [matrix for matrix in group["params"] if matrix.shape == shape]
                slopes = torch.stack([matrix.grad for matrix in matrices])
                state = self.state[matrices[0]]
                mean = state.setdefault("momentum_buffer", torch.zeros_like(slopes))
                mean.lerp_(slopes, 1 - _MOMENTUM)
                steps = _orthogonalised(slopes.lerp(mean, _MOMENTUM)).unbind()
                torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
                torch._foreach_add_(matrices, steps, alpha=-group["lr"])


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Newton-Schulz iterations, which bring every singular value near 1."""
    matrices = matrices / matrices.square().sum((1, 2), keepdim=True).sqrt().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        mixed = torch.baddbmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        matrices = torch.baddbmm(matrices, mixed, matrices, beta=_LINEAR)
    return matrices
