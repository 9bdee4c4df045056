"""A fitted network as an ONNX file whose trunk runs in 8-bit integers."""

import base64
import io
import logging
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from kosumi.engine.jit import Array
from kosumi.engine.network.planes import PLANES
from kosumi.engine.network.runtime import FORMAT_KEY, FORMAT_VERSION, PARTS_KEY, Outputs
from kosumi.kernel.files import replacing
from kosumi.learner.network.model import Convolution, Network
from kosumi.learner.network.samples import Batch

_WEIGHT_LEVELS = 64  # Either side of zero, as onnxruntime has them with `reduce_range`.


class _ForPlay(nn.Module):
    """The outputs that `engine.network.runtime.Outputs` describes."""

    def __init__(self, network: Network, heads_only: bool) -> None:
        super().__init__()
        self.network, self._heads_only = network, heads_only

    def forward(self, planes: Tensor, komi: Tensor) -> tuple[Tensor, ...]:
        if self._heads_only:  # The trunk's channels come last, so this spares two transposes.
            head = self.network.head
            mixed = nn.functional.linear(planes, head.weight.flatten(1), head.bias)
            policy, win, lead, ownership = self.network.heads(mixed, komi)
        else:
            policy, win, lead, ownership = self.network(planes, komi)
        return policy[:, 0], win, lead, torch.tanh(ownership)


class _Calibration:
    def __init__(self, batches: Iterable[Batch]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Array] | None:
        batch = next(self._batches, None)
        return None if batch is None else {"planes": batch.planes, "komi": batch.komi}


def export(network: Network, calibration: Sequence[Batch], path: Path) -> None:
    """Write the weights. `calibration` shows the range that each layer's integers must cover."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Both libraries advertise their newer interfaces.
        exact, rounded = Path(folder, "exact.onnx"), Path(folder, "rounded.onnx")
        _write_graph(_ForPlay(folded(network), True), len(network.stem.matrix), exact)
        parts = _parts(folded(network), exact.read_bytes())
        _write_graph(_ForPlay(_rounded(folded(network), calibration), False), PLANES, exact)
        trunk = [
            node.name
            for node in onnx.load(exact).graph.node
            if node.name.startswith(("/network/stem/", "/network/blocks/", "/network/Relu"))
            and node.name != "/network/Relu_1"
        ]
        logging.disable(logging.WARNING)
        try:
            # Seven-bit weights cannot overflow on processors that lack VNNI instructions.
            quantization.quantize_static(
                exact,
                rounded,
                _Calibration(calibration),
                nodes_to_quantize=trunk,
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,
            )
        finally:
            logging.disable(logging.NOTSET)
        model = onnx.load(rounded)
    onnx.helper.set_model_props(model, {FORMAT_KEY: FORMAT_VERSION, PARTS_KEY: parts})
    with replacing(path) as partial:
        partial.write_bytes(model.SerializeToString())


def _write_graph(module: nn.Module, planes: int, path: Path) -> None:
    torch.onnx.export(
        module.eval(),
        (torch.zeros(2, 19, 19, planes), torch.zeros(2)),
        path,
        input_names=["planes", "komi"],
        output_names=list(Outputs._fields),
        dynamic_axes={"planes": {0: "batch", 1: "rows", 2: "columns"}, "komi": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


@torch.no_grad()
def _parts(network: Any, heads: bytes) -> str:
    """The arrays that `engine.network.trunk` takes, and the graph of what follows it, as text."""
    layers = [network.stem, *(one for b in network.blocks for one in (b.first, b.second))]
    biases = torch.stack([layer.bias for layer in layers])
    pools = torch.zeros(len(network.blocks), *[biases.shape[1]] * 2)
    for number, block in enumerate(network.blocks):
        if block.pool:
            pools[number] = block.pool.weight[:, :, 0, 0]
            biases[2 * number + 1] += block.pool.bias
    np.savez(
        archive := io.BytesIO(),
        stem=network.stem.weight[None].half().numpy(),
        kernels=torch.stack([layer.weight for layer in layers[1:]]).half().numpy(),
        biases=biases.numpy(),
        pools=pools.numpy(),
        heads=np.frombuffer(heads, np.uint8),
    )
    return base64.b64encode(archive.getvalue()).decode()


def folded(network: Network) -> Network:
    """A copy in which each convolution has absorbed its normalisation."""
    copy = Network(len(network.blocks), len(network.stem.matrix))
    copy.load_state_dict(network.state_dict())
    for name, module in list(copy.eval().named_modules()):
        if isinstance(module, Convolution):
            kernel = module.kernel().contiguous()
            plain = nn.Conv2d(kernel.shape[1], kernel.shape[0], 3, padding=1, bias=False).eval()
            plain.weight = nn.Parameter(kernel)
            copy.set_submodule(name, nn.utils.fuse_conv_bn_eval(plain, module.norm))
    return copy


@torch.no_grad()
def _rounded(network: Network, calibration: Sequence[Batch]) -> Network:
    """Round the trunk's weights, and move each layer's mean error into its bias.

    A rounding error is the same at every point, so left alone it adds up to points of lead.
    """
    layers = [m for m in (network.stem, *network.blocks.modules()) if isinstance(m, nn.Conv2d)]
    means: dict[nn.Module, list[Tensor]] = {layer: [] for layer in layers}

    def note_mean(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        means[layer].append(inputs[0].mean((0, 2, 3)))

    hooks = [layer.register_forward_pre_hook(note_mean) for layer in layers]
    for batch in calibration:
        network(torch.from_numpy(batch.planes), torch.from_numpy(batch.komi))
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        step = layer.weight.abs().amax((1, 2, 3), keepdim=True) / _WEIGHT_LEVELS
        error = (layer.weight / step).round() * step - layer.weight
        layer.weight.add_(error)
        assert layer.bias is not None
        layer.bias.sub_(error.sum((2, 3)) @ torch.stack(means[layer]).mean(0))
    return network
