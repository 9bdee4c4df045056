"""Making a fuzzy system in Python."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats.draft import Draft, rule_base
from kosumi.kernel.fuzzy.formats.shapes import Shape
from kosumi.kernel.fuzzy.formats.writer import number
from kosumi.kernel.fuzzy.names import CUSTOM, HEDGES
from kosumi.kernel.fuzzy.system import FuzzySystem

# For each term, its shape's name as in FML without "Shape", and then its parameters.
Terms = Mapping[str, Sequence[Any]]


class FuzzyBuilder:
    """Each method adds to the system and returns the builder. `build` checks the whole."""

    def __init__(
        self, name: str, *, and_method: str = "MIN", or_method: str = "MAX", activation: str = "MIN"
    ) -> None:
        self._name, self._draft = name, Draft(name)
        self._draft.hedges = {hedge: hedge for hedge in HEDGES if hedge}
        self._base = rule_base("", and_method, or_method, activation)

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
        default: float | None = None,
    ) -> Self:
        options = {"accumulation": accumulation, "defuzzifier": defuzzifier}
        return self._variable(
            m.FUZZY, name, domain, terms, type="output", **_default(default), **options
        )

    def tsk_output(
        self, name: str, terms: Mapping[str, Sequence[float]], *, default: float | None = None
    ) -> Self:
        """A term is a constant, alone or followed by a coefficient for each input."""
        shaped = {term: (m.TSK, *values) for term, values in terms.items()}
        return self._variable(m.TSK, name, (), shaped, type="output", **_default(default))

    def tsukamoto_output(
        self, name: str, domain: Sequence[float], terms: Terms, *, default: float | None = None
    ) -> Self:
        return self._variable(m.TSUKAMOTO, name, domain, terms, type="output", **_default(default))

    def rule(self, text: str) -> Self:
        """Such as "if food is bad or service is very poor then tip is low with 0.5"."""
        self._draft.line = self._shown(text)
        self._draft.hedges |= {word: word for word in text.split() if word.startswith(CUSTOM)}
        with self._draft.reading():
            self._draft.rule(text, self._base)
        return self

    def build(self, *, custom: Mapping[str, Callable[..., float]] | None = None) -> FuzzySystem:
        return FuzzySystem(self._draft.model(self._name), custom)

    def _variable(
        self, kind: str, name: str, domain: Sequence[float], terms: Terms, **options: str
    ) -> Self:
        self._draft.line = self._shown(f"{name} {domain}")
        written = [
            (self._shown(f"{name}: {term} {(shape, *parameters)}"), term, Shape(shape, parameters))
            for term, (shape, *parameters) in terms.items()
        ]
        with self._draft.reading():
            self._draft.variable(kind, name, [*domain], written, **options)
        return self

    def _shown(self, call: str) -> int:
        """The number of a new line, by which an error shows the call that it comes from."""
        self._draft.document.lines.append(call)
        return len(self._draft.document.lines)


def _default(value: float | None) -> dict[str, str]:
    return {} if value is None else {"defaultValue": number(value)}
