"""A network's layers in torch, in floats, for a GPU."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kosumi.base.jit import Array
from kosumi.engine.network import layers as names
from kosumi.engine.network.layers import Inputs, Layer

_ACTIVATIONS: dict[int, Callable[[Tensor], Tensor]] = {
    names.IDENTITY: lambda values: values,
    names.RELU: functional.relu,
    names.MISH: functional.mish,
}


class TorchTrunk:
    """Called as `trunk.Trunk` is. A vector is kept as a board of one point."""

    def __init__(self, layers: Sequence[Layer], device: str) -> None:
        def moved(values: Any) -> Tensor:
            return torch.from_numpy(np.array(values, np.float32)).to(device)

        self._device, self._steps = device, []
        for layer in layers:
            kernel = moved(layer.kernel)
            if kernel.ndim < 4:
                kernel = kernel.flatten(0, -2)[None, None]
            kernel = kernel.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
            scale, shift = (moved(part).reshape(-1, 1, 1) for part in (layer.scale, layer.shift))
            self._steps.append((layer, kernel, scale, shift))

    @torch.inference_mode()
    def __call__(self, inputs: Inputs, size: int) -> tuple[Array, Array]:
        # cuDNN plans anew for each shape that it meets, so batches come in a few sizes only.
        count = len(inputs.rows)
        padded = np.arange(1 << (count - 1).bit_length()) % count
        table, rows, numbers = (
            torch.from_numpy(array).to(self._device)
            for array in (inputs.table, inputs.rows[padded], inputs.numbers[padded])
        )
        planes = table[rows.int()].sum(2).view(len(rows), size, size, -1).permute(0, 3, 1, 2)
        values = {names.PLANES: planes, names.NUMBERS: numbers[:, :, None, None]}
        for layer, kernel, scale, shift in self._steps:
            source = values[layer.source]
            if layer.kernel.ndim == 3:
                mean, factors = source.mean((2, 3), True), names.factors_of_the_mean(size)
                source = torch.cat([*(mean * f for f in factors), source.amax((2, 3), True)], 1)
            source = source[:, : kernel.shape[1]]
            total = functional.conv2d(source, kernel, padding=kernel.shape[2] // 2)
            values[layer.kept] = total = total + values[layer.skip] if layer.skip else total
            values[layer.target] = _ACTIVATIONS[layer.activation](shift.addcmul(total, scale))
        points, whole = values[names.POINTS].flatten(2).mT, values[names.WHOLE].flatten(1)
        return points[:count].contiguous().cpu().numpy(), whole[:count].cpu().numpy()
