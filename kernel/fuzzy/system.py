"""A loaded fuzzy system."""

import os
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import FuzzyWarning, Place, error
from kosumi.base.files import read_bytes
from kosumi.base.jit import Array, entry_point
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.kernel.fuzzy.custom import Bindings, Functions
from kosumi.kernel.fuzzy.formats.files import parse_model, save_model
from kosumi.kernel.fuzzy.inference import Evaluation, evaluate, evaluate_rows, new_evaluation
from kosumi.kernel.fuzzy.layout import Flattened
from kosumi.kernel.fuzzy.model import Model
from kosumi.kernel.fuzzy.working import explain_row


def load_fml(
    path: str | os.PathLike[str],
    *,
    custom: Functions | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> "FuzzySystem":
    """Read and check an FML, FLL, FCL or FIS file. Raises KosumiError with each problem found.

    `custom` gives a function for each `custom_…` name in the file.
    """
    return FuzzySystem(parse_model(read_bytes(Path(path), limits), str(path)), custom)


def parse_fml(data: bytes, file: str) -> "FuzzySystem":
    return FuzzySystem(parse_model(data, file))


class FuzzySystem:
    """Made by `load_fml` or `FuzzyBuilder`. `inputs` and `outputs` name its variables in order."""

    def __init__(self, model: Model, custom: Functions | None = None) -> None:
        self.model, self.flattened = model, Flattened(model, Bindings(custom))
        self._thread = threading.local()
        self._can_hurry = bool(model.rule_bases) and not custom
        self.inputs = tuple(variable.name for variable in model.inputs)
        self.outputs = tuple(variable.name for variable in model.outputs)

    def infer(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Each output, for a number or an array for each input. Arrays are broadcast together.

        An input outside its domain is clamped, and an output for which no rule fires takes its
        default. Either gives a FuzzyWarning that counts the rows.
        """
        if self._can_hurry and (outputs := self._infer_one(inputs)):
            return outputs
        table = self._table(inputs)
        evaluation = self.evaluate(table.reshape(-1, len(self.inputs)))
        for remark in self.remarks(evaluation.clamped, evaluation.unfired.sum(axis=0)):
            warnings.warn(remark, FuzzyWarning, stacklevel=2)
        columns = evaluation.outputs.T.reshape(len(self.outputs), *table.shape[:-1])
        return dict(
            zip(self.outputs, columns.tolist() if table.ndim == 1 else columns, strict=True)
        )

    def explain(self, inputs: Mapping[str, float]) -> dict[str, Any]:
        """For one row: its memberships, the rules that fired, and how each moved the outputs."""
        row = self._table(inputs)
        if row.ndim > 1:
            raise error(
                Code.BAD_OPTION, self._place, "explain takes one number for each input, not arrays"
            )
        return explain_row(self.model, self.flattened, row, self.evaluate(row[None]))

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write the system as fml, old-fml, fll, fcl or fis; by default, as the suffix says."""
        for remark in save_model(self.model, Path(path), format):
            warnings.warn(remark, FuzzyWarning, stacklevel=2)

    def _infer_one(self, inputs: Mapping[str, Any]) -> dict[str, float] | None:
        """The quick way, for one unremarkable row of numbers: no array is made."""
        try:
            run, layout, row, work, given, found = self._thread.quick
        except AttributeError:
            layout, row = self.flattened.layout, np.zeros((1, len(self.inputs)))
            work = new_evaluation(layout, *row.shape)
            run, given, found = (
                entry_point(evaluate_rows, layout, row, work),
                row[0].data,
                work.outputs[0],
            )
            self._thread.quick = run, layout, row, work, given, found
        try:
            for i, name in enumerate(self.inputs):
                if not isinstance(value := inputs[name], (float, int)):
                    return None
                given[i] = float(value)
        except (LookupError, OverflowError):
            return None
        # A NaN differs from its clamped self, so it too is left to the careful way.
        return (
            dict(zip(self.outputs, found.tolist(), strict=False))
            if run(layout, row, work)
            else None
        )

    @property
    def _place(self) -> Place:
        return Place(self.model.place.file)

    def _table(self, inputs: Mapping[str, Any]) -> Array:
        columns = [self._column(name, inputs) for name in self.inputs]
        try:
            return np.stack(np.broadcast_arrays(*columns), axis=-1)
        except ValueError:
            shapes = ", ".join(f"{n} {c.shape}" for n, c in zip(self.inputs, columns, strict=True))
            raise error(
                Code.BAD_OPTION, self._place, f"the inputs' shapes do not agree: {shapes}"
            ) from None

    def _column(self, name: str, inputs: Mapping[str, Any]) -> Array:
        if name not in inputs:
            hint = f"the inputs are {', '.join(self.inputs)}"
            raise error(
                Code.BAD_OPTION, self._place, f"no value was given for the input '{name}'", hint
            )
        try:
            column = np.asarray(inputs[name], np.float64)
        except (TypeError, ValueError, OverflowError):
            column = np.array(np.nan)
        if np.isnan(column).any():
            raise error(
                Code.BAD_OPTION, self._place, f"a value of the input '{name}' is not a number"
            )
        return column

    def require_rules(self) -> None:
        if not self.model.rule_bases:
            raise error(
                Code.BAD_FUZZY_SYSTEM,
                self.model.place,
                "the system has no rules, so it can infer nothing",
            )

    def evaluate(self, inputs: Array) -> Evaluation:
        self.require_rules()
        evaluation = evaluate(self.flattened.layout, inputs)
        self.flattened.bindings.raise_failure()
        return evaluation

    def remarks(self, clamped: Array, unfired: Array) -> list[str]:
        """Warnings, from the number of rows clamped for each input and unfired for each output."""
        model = self.model
        causes = [
            f"{v.name} is outside its domain, {v.low:g} to {v.high:g}, and was clamped"
            for v in model.inputs
        ]
        causes += [
            f"no rule fired for {v.name}, so it is its default, {v.default:g}"
            for v in model.outputs
        ]
        counts = [*clamped.tolist(), *unfired.tolist()]
        return [
            f"in {n} row{'s' * (n > 1)}, {cause}"
            for n, cause in zip(counts, causes, strict=True)
            if n
        ]


class Series:
    """Blocks of rows that follow one another, as in a long file."""

    def __init__(self, system: FuzzySystem) -> None:
        self._system = system
        self._clamped = np.zeros(len(system.inputs), int)
        self._unfired = np.zeros(len(system.outputs), int)

    def outputs(self, inputs: Array) -> Array:
        evaluation = self._system.evaluate(inputs)
        self._clamped += evaluation.clamped
        self._unfired += evaluation.unfired.sum(axis=0)
        return evaluation.outputs

    def remarks(self) -> list[str]:
        return self._system.remarks(self._clamped, self._unfired)
