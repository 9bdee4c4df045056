"""A loaded fuzzy system."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.kernel.errors import Place, did_you_mean, error
from kosumi.kernel.files import read_bytes
from kosumi.kernel.fuzzy.document import parse_document
from kosumi.kernel.fuzzy.inference import Evaluation, evaluate
from kosumi.kernel.fuzzy.layout import flatten
from kosumi.kernel.fuzzy.model import Clause, FuzzyRule, Model, Variable
from kosumi.kernel.fuzzy.reader import read_model
from kosumi.kernel.fuzzy.sets import degrees, flatten_sets
from kosumi.kernel.jit import Array
from kosumi.kernel.limits import DEFAULT_LIMITS, Limits


def load_fml(path: str | os.PathLike[str], *, limits: Limits = DEFAULT_LIMITS) -> "FuzzySystem":
    """Read and check an FML file. Raises KosumiError with every problem that it finds."""
    return parse_fml(read_bytes(Path(path), limits), str(path))


def parse_fml(data: bytes, file: str) -> "FuzzySystem":
    return FuzzySystem(read_model(parse_document(data, file)))


class FuzzySystem:
    """A Mamdani system, made by `load_fml`. `inputs` and `outputs` name its variables in order."""

    def __init__(self, model: Model) -> None:
        self._model, self._layout = model, flatten(model)
        self.inputs = tuple(variable.name for variable in model.inputs)
        self.outputs = tuple(variable.name for variable in model.outputs)

    def infer(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Each output, for a number or an array for each input. Arrays are broadcast together.

        An input outside its domain is clamped. An output for which no rule fires takes its default.
        """
        columns = [self._column(name, inputs) for name in self.inputs]
        try:
            table = np.stack(np.broadcast_arrays(*columns), axis=-1)
        except ValueError:
            shapes = ", ".join(f"{n} {c.shape}" for n, c in zip(self.inputs, columns, strict=True))
            raise error(self._place, f"the inputs' shapes do not agree: {shapes}") from None
        outputs = self._evaluate(table.reshape(-1, len(columns))).outputs
        values = (
            outputs[0].tolist()
            if table.ndim == 1
            else outputs.T.reshape(len(self.outputs), *table.shape[:-1])
        )
        return dict(zip(self.outputs, values, strict=True))

    @property
    def _place(self) -> Place:
        return Place(self._model.place.file)

    def _column(self, name: str, inputs: Mapping[str, Any]) -> Array:
        if name not in inputs:
            unknown = [str(key) for key in inputs if key not in self.inputs]
            hint = did_you_mean(name, unknown) and f"the inputs are {', '.join(self.inputs)}"
            raise error(self._place, f"no value was given for the input '{name}'", hint)
        try:
            column = np.asarray(inputs[name], np.float64)
        except (TypeError, ValueError, OverflowError):
            column = np.array(np.nan)
        if np.isnan(column).any():
            raise error(self._place, f"a value of the input '{name}' is not a number")
        return column

    def _evaluate(self, inputs: Array) -> Evaluation:
        return evaluate(self._layout, inputs)

    def _memberships(self, variable: Variable, values: Array) -> Array:
        """degrees[value, term]."""
        sets = flatten_sets([Clause(variable, term) for term in variable.terms], [variable])
        return degrees(sets, values.clip(variable.low, variable.high))

    def _fired(
        self, inputs: Sequence[float]
    ) -> Iterator[tuple[FuzzyRule, float, list[tuple[float, float]]]]:
        """Each rule that acts on the row: its strength, and its conditions' values and degrees."""
        layout, working = self._layout, self._evaluate(np.array([inputs]))
        for rule, record, strength in zip(
            self._model.rules, layout.rules.tolist(), working.rule_strengths.tolist(), strict=True
        ):
            if strength > 0 or rule.otherwise:
                sets = layout.links[record[1] : record[1] + len(rule.conditions)]
                values = working.values[layout.sets["variable"][sets]].tolist()
                yield (
                    rule,
                    strength,
                    list(zip(values, working.set_degrees[sets].tolist(), strict=True)),
                )
