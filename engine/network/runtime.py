"""Running the trained network with onnxruntime. Needs neither torch nor KataGo."""

from importlib import resources
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from kosumi.engine import board
from kosumi.engine.errors import EngineError
from kosumi.engine.jit import Array
from kosumi.engine.network.planes import planes_of
from kosumi.engine.points import BLACK

FORMAT_KEY, FORMAT_VERSION = "kosumi_format", "1"
_BATCH = 8  # Larger batches fall out of the processor's cache and run slower.


class Outputs(NamedTuple):
    """The mover's view: move logits (pass last), the logit of winning, lead, and ownership."""

    policy: Array
    win: Array
    lead: Array
    ownership: Array


class Network:
    """Safe to call from several threads; each call uses one core."""

    def __init__(self, weights: Path | None = None) -> None:
        source = weights or resources.files("kosumi.engine.network") / "default.onnx"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            content = source.read_bytes()
        except OSError as error:
            raise EngineError(str(source), f"cannot read the weights: {error.strerror}") from None
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
            version = self._session.get_modelmeta().custom_metadata_map.get(FORMAT_KEY)
        except Exception:  # onnxruntime's errors share no base class.
            version = None
        if version != FORMAT_VERSION:
            cause = f"not Kosumi weights of format {FORMAT_VERSION}"
            raise EngineError(str(source), cause, hint="`kosumi train` writes such a file")

    def __call__(self, planes: Array, komi: Array) -> Outputs:
        """`komi` is what the mover receives: negative for Black."""
        return Outputs(*self._session.run(None, {"planes": planes, "komi": komi}))

    def evaluate(self, positions: Array, size: int, komi: float) -> Outputs:
        parts = [
            self(planes_of(batch, size), -black_sign(batch) * np.float32(komi))
            for batch in np.split(positions, range(_BATCH, len(positions), _BATCH))
        ]
        return Outputs(*map(np.concatenate, zip(*parts, strict=True)))


def black_sign(positions: Array) -> Array:
    """1 where Black is to play and -1 where White is: turns the mover's view into Black's."""
    return np.where(positions[:, board.TO_PLAY] == BLACK, 1, -1).astype(np.float32)
