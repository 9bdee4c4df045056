"""Warnings of what is read as written, though it is likely a slip."""

import warnings

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place


class TableWarning(UserWarning):
    """A cell will not join for its spaces or quotes, or a header may be taken wrongly."""


def warn(place: Place, cause: str, hint: str = "") -> None:
    diagnostic = Diagnostic(Code.LIKELY_SLIP, place, cause, hint, "warning")
    warnings.warn(str(diagnostic), TableWarning, stacklevel=2)
