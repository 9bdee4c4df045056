"""Running the trained network. Needs neither torch nor KataGo."""

import base64
import io
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding
import numpy as np
import onnxruntime

from kosumi.engine import board
from kosumi.engine.errors import EngineError
from kosumi.engine.jit import Array
from kosumi.engine.network.planes import planes_of
from kosumi.engine.network.trunk import Trunk
from kosumi.engine.network.vectors import BLOCK_COLUMNS
from kosumi.engine.points import BLACK

FORMAT_KEY, FORMAT_VERSION = "kosumi_format", "1"
PARTS_KEY = "kosumi_parts"
_BATCH = 8  # Larger batches fall out of the processor's cache and run slower.


class Outputs(NamedTuple):
    """The mover's view: move logits (pass last), the logit of winning, lead, and ownership."""

    policy: Array
    win: Array
    lead: Array
    ownership: Array


class Network:
    """Safe to call from several threads; each call uses one core.

    With `in_floats` the trunk is our own, in single precision; without, onnxruntime's in 8 bits.
    The default is whichever is faster on this processor.
    """

    def __init__(self, weights: Path | None = None, in_floats: bool | None = None) -> None:
        source = weights or resources.files("kosumi.engine.network") / "default.onnx"
        try:
            content = source.read_bytes()
        except OSError as error:
            raise EngineError(str(source), f"cannot read the weights: {error.strerror}") from None
        self._trunk: Trunk | None = None
        try:
            self._session = _session(content)
            notes = self._session.get_modelmeta().custom_metadata_map
            if PARTS_KEY in notes and (_floats_are_faster() if in_floats is None else in_floats):
                with np.load(io.BytesIO(base64.b64decode(notes[PARTS_KEY]))) as parts:
                    if parts["biases"].shape[1] % BLOCK_COLUMNS == 0:
                        self._trunk = Trunk(parts)
                        self._session = _session(parts["heads"].tobytes())
        except Exception:  # onnxruntime's errors share no base class.
            notes = {}
        if notes.get(FORMAT_KEY) != FORMAT_VERSION:
            cause = f"not Kosumi weights of format {FORMAT_VERSION}"
            raise EngineError(str(source), cause, hint="`kosumi train` writes such a file")

    def __call__(self, planes: Array, komi: Array) -> Outputs:
        """`komi` is what the mover receives: negative for Black."""
        planes = self._trunk(planes) if self._trunk else planes
        return Outputs(*self._session.run(None, {"planes": planes, "komi": komi}))

    def evaluate(self, positions: Array, size: int, komi: float) -> Outputs:
        parts = [
            self(planes_of(batch, size), -black_sign(batch) * np.float32(komi))
            for batch in np.split(positions, range(_BATCH, len(positions), _BATCH))
        ]
        return Outputs(*map(np.concatenate, zip(*parts, strict=True)))


def _session(graph: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _floats_are_faster() -> bool:
    has = llvmlite.binding.get_host_cpu_features()
    return bool(has.get("fma") and not has.get("avx512vnni") and not has.get("avxvnni"))


def black_sign(positions: Array) -> Array:
    """1 where Black is to play and -1 where White is: turns the mover's view into Black's."""
    return np.where(positions[:, board.TO_PLAY] == BLACK, 1, -1).astype(np.float32)
