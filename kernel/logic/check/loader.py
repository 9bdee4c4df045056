"""Moved: import from `check/loading.py` and `stages.py`."""

from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.loading import Loading as _Loader
from kosumi.kernel.logic.stages import included_files, load_checked

__all__ = ["Checked", "_Loader", "included_files", "load_checked"]
