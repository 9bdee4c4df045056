"""Refusing the statements on relations that parse and cannot run."""

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.syntax import tree


def refuse(loading: Loading) -> None:
    declarations = loading.each(tree.Declaration)
    found = {
        "debug_delta relations": [d.names[0].place for d in declarations if d.delta_of],
    }
    for feature, places in found.items():
        cause = f"{feature} are not supported"
        loading.problems += [Diagnostic(Code.UNSUPPORTED, place, cause) for place in places[:1]]
