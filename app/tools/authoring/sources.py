"""Rules and conditions in the words of their author."""

from contextlib import suppress
from pathlib import Path

from kosumi.base.errors import Place
from kosumi.base.files import read_text
from kosumi.kernel import KosumiError, Limits
from kosumi.kernel.inspect.rules import show
from kosumi.kernel.inspect.text import AggregateTerm, Call, Clause, Term, lexer, passages, tree

_INFIX = {*tree.COMPARISONS, *" ".join(tree.OPERATORS).split(), "^"}


class ClauseTexts:
    """Reads each file once."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._files: set[str] = set()
        self._clauses: dict[Place, str] = {}

    def at(self, place: Place) -> str:
        """The rule that has a head here, on one line and without comments."""
        if place.file not in self._files:
            self._files.add(place.file)
            with suppress(KosumiError):  # It is no rule file, or has gone since it was loaded.
                for passage in passages(read_text(Path(place.file), self._limits), place.file):
                    for rule in (s for s in passage.statements if isinstance(s, Clause)):
                        text = lexer.one_line(passage.code)
                        self._clauses |= {head.place: text for head in rule.heads}
        return self._clauses.get(place) or place.line_text.strip()


def written(term: Term) -> str:
    """A condition or a value as it was parsed. Brackets may differ from the author's."""
    if isinstance(term, AggregateTerm):
        target = f" {written(term.target)}" if term.target else ""
        return f"{term.name}{target} : {{ {written(term.body)} }}"
    if not isinstance(term, Call):
        return show(term)
    if term.name in (tree.NOT, "neg"):
        return f"{'!' if term.name == tree.NOT else '-'}{_operand(term.arguments[0])}"
    if term.name in (tree.AND, tree.OR):
        return f"({f'{term.name} '.join(map(written, term.arguments))})"
    if term.name in tree.COMPARISONS:
        return f" {term.name} ".join(map(written, term.arguments))
    if _is_infix(term):
        return f" {term.name} ".join(map(_operand, term.arguments))
    return f"{term.name}({', '.join(map(written, term.arguments))})"


def _is_infix(term: Term) -> bool:
    return isinstance(term, Call) and term.name in _INFIX and len(term.arguments) == 2


def _operand(term: Term) -> str:
    return f"({written(term)})" if _is_infix(term) else written(term)
