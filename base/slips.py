"""Warnings about input that is read all the same, but perhaps not as its author meant it."""

import warnings

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place


class InputWarning(UserWarning):
    """A header or an encoding may be taken wrongly, or a cell will not join for its spaces."""


def warn(place: Place, cause: str, hint: str = "") -> None:
    diagnostic = Diagnostic(Code.LIKELY_SLIP, place, cause, hint, "warning")
    warnings.warn(str(diagnostic), InputWarning, stacklevel=2)
