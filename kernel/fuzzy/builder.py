"""Making a fuzzy system in Python."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats.draft import Draft
from kosumi.kernel.fuzzy.formats.writer import number
from kosumi.kernel.fuzzy.names import HEDGES
from kosumi.kernel.fuzzy.system import FuzzySystem

# For each term, its shape's name as in FML without "Shape", and then its parameters.
Terms = Mapping[str, Sequence[Any]]


class FuzzyBuilder:
    """Each method adds to the system and returns the builder. `build` checks the whole."""

    def __init__(
        self, name: str, *, and_method: str = "MIN", or_method: str = "MAX", activation: str = "MIN"
    ) -> None:
        self._draft = Draft(name)
        self._draft.set_name(name)
        self._base = {
            "activationMethod": activation,
            "andMethod": and_method,
            "orMethod": or_method,
        }

    def input(self, name: str, domain: Sequence[float], terms: Terms) -> Self:
        return self._variable(m.FUZZY, name, domain, terms, type="input")

    def output(
        self,
        name: str,
        domain: Sequence[float],
        terms: Terms,
        *,
        accumulation: str = "MAX",
        defuzzifier: str = "COG",
        default: float = 0,
    ) -> Self:
        options = {"accumulation": accumulation, "defuzzifier": defuzzifier}
        return self._variable(
            m.FUZZY, name, domain, terms, type="output", defaultValue=number(default), **options
        )

    def tsk_output(
        self, name: str, terms: Mapping[str, Sequence[float]], *, default: float = 0
    ) -> Self:
        """A term is a constant, alone or followed by a coefficient for each input."""
        shaped = {term: (m.TSK, *values) for term, values in terms.items()}
        return self._variable(m.TSK, name, (), shaped, type="output", defaultValue=number(default))

    def tsukamoto_output(
        self, name: str, domain: Sequence[float], terms: Terms, *, default: float = 0
    ) -> Self:
        return self._variable(
            m.TSUKAMOTO, name, domain, terms, type="output", defaultValue=number(default)
        )

    def rule(self, text: str) -> Self:
        """Such as "if food is bad or service is very poor then tip is low with 0.5"."""
        self._draft.document.lines.append(text)
        with self._draft.reading(len(self._draft.document.lines)):
            custom = {word: word for word in text.split() if word.startswith("custom_")}
            self._draft.rule(text, self._base, {hedge: hedge for hedge in HEDGES} | custom)
        return self

    def build(self, *, custom: Mapping[str, Callable[..., float]] | None = None) -> FuzzySystem:
        return FuzzySystem(self._draft.model(), custom)

    def _variable(
        self, kind: str, name: str, domain: Sequence[float], terms: Terms, **options: str
    ) -> Self:
        lines = self._draft.document.lines  # Errors show the call that they come from.
        lines.append(f"{name} {domain}")
        with self._draft.reading(len(lines)):
            self._draft.variable(kind, name, domain, **options)
        for term, (shape, *parameters) in terms.items():
            lines.append(f"{name}: {term} {(shape, *parameters)}")
            with self._draft.reading(len(lines)):
                self._draft.term(name, term, shape, parameters)
        return self
