"""A stage with nothing left to refuse."""

from kosumi.kernel.logic.check.loading import Loading


def refuse(loading: Loading) -> None:
    pass
