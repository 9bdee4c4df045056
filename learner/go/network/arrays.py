"""Arrays of a training run, written whole or not at all so that a killed run can resume."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.writing import replacing


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path, in_place=True) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)
