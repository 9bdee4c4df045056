"""Where the searches of one position write what they find: rows of a kind and five values."""

import numpy as np

from kosumi.base.jit import Array, inner

KINDS = (
    *("unconditional", "capture", "connection", "eye_space", "eye", "life_base", "reading"),
    *("near", "region", "placement", "capture_after", "connection_after"),
)
UNCONDITIONAL, CAPTURE, CONNECTION, EYE_SPACE, EYE, LIFE_BASE, READING = range(7)
NEAR, REGION, PLACEMENT, CAPTURE_AFTER, CONNECTION_AFTER = range(7, 12)


def new_findings() -> Array:
    """Row 0 counts the others. No board gives this many."""
    return np.zeros((20_000, 6), np.int64)


@inner
def note(findings: Array, kind: int, first: int, second: int, rest: tuple[int, int, int]) -> None:
    findings[0, 0] = min(findings[0, 0] + 1, len(findings) - 1)
    row = findings[findings[0, 0]]
    row[0], row[1], row[2] = kind, first, second
    row[3], row[4], row[5] = rest
