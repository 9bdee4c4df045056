"""Exported weights as a network that can be trained further: the inverse of `export`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from kosumi.engine.errors import EngineError
from kosumi.engine.network import runtime
from kosumi.learner.network.export import folded
from kosumi.learner.network.model import Convolution, Network
from kosumi.learner.network.samples import Batch

# About the length at which Muon's steps and its decay balance, so the rates suit from the start.
_KERNEL_LENGTH = 2.0


@torch.no_grad()
def restore(network: Network, weights: Path, calibration: Sequence[Batch]) -> None:
    """Make `network` compute what `weights` does. `calibration` gives the norms' statistics."""
    runtime.Network(weights)  # Refuses a file that is not ours.
    plain = folded(network)
    stored = _parameters(weights)
    try:
        plain.load_state_dict(stored)
    except RuntimeError:
        blocks = sum(name.endswith("first.weight") for name in stored)
        cause = f"these weights have {blocks} blocks of width {len(stored['stem.weight'])}"
        raise EngineError(str(weights), cause, hint="give the same --blocks and --width") from None
    network.load_state_dict(stored, strict=False)

    seen: dict[nn.Module, list[tuple[Tensor, Tensor]]] = {}

    def note_moments(layer: nn.Module, _: object, output: Tensor) -> None:
        seen.setdefault(layer, []).append((output.mean((0, 2, 3)), output.square().mean((0, 2, 3))))

    layers = {name: m for name, m in network.named_modules() if isinstance(m, Convolution)}
    for name in layers:
        plain.get_submodule(name).register_forward_hook(note_moments)
    for batch in calibration:
        plain(torch.from_numpy(batch.planes), torch.from_numpy(batch.komi))
    for name, layer in layers.items():
        moments = zip(*seen[plain.get_submodule(name)], strict=True)
        mean, square = (torch.stack(moment).mean(0) for moment in moments)
        _unfold(layer, stored[f"{name}.weight"], stored[f"{name}.bias"], mean, square - mean**2)


def _unfold(
    layer: Convolution, kernel: Tensor, bias: Tensor, mean: Tensor, variance: Tensor
) -> None:
    matrix = kernel.permute(0, 2, 3, 1).flatten(1)
    scale = _KERNEL_LENGTH / matrix.norm(dim=1).clamp_min(1e-6)
    spread = variance.clamp_min(0) * scale**2
    layer.matrix.copy_(matrix * scale[:, None])
    norm = {
        "running_mean": (mean - bias) * scale,
        "running_var": spread,
        "weight": (spread + layer.norm.eps).sqrt() / scale,
        "bias": mean,
    }
    layer.norm.load_state_dict(norm, strict=False)


def _parameters(weights: Path) -> dict[str, Tensor]:
    """The file's parameters as real numbers, by the names that the folded network gives them."""
    graph = onnx.load(weights, format="protobuf", load_external_data=False).graph
    arrays = {item.name: onnx.numpy_helper.to_array(item) for item in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in arrays:
            integers, scale = arrays[node.input[0]], arrays[node.input[1]]
            arrays[node.input[0].removesuffix("_quantized")] = (integers.T * scale).T
        elif node.name == "/network/point_outputs/MatMul":
            arrays["network.point_outputs.weight"] = arrays[node.input[1]].T
    return {
        name.removeprefix("network."): torch.from_numpy(np.array(array, np.float32))
        for name, array in arrays.items()
        if name.endswith((".weight", ".bias"))
    }
