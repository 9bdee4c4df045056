"""Rules and conditions in the words of their author."""

import re
from pathlib import Path

from kosumi.base.errors import Place
from kosumi.base.files import read_text
from kosumi.kernel import KosumiError, Limits
from kosumi.kernel.inspect.rules import show
from kosumi.kernel.inspect.text import AggregateTerm, Call, Term, tree

# A piece of rule text in which a full stop does not end a rule, or any one character.
_PIECE = re.compile(
    r'"(?:[^"\\\n]|\\.)*"|(?P<gap>(?:\s|//[^\n]*|/\*.*?\*/)+)'
    r"|[0-9]+(?:\.[0-9]+)*|[\w?]+(?:\.[\w?]+)*(?=\s*\()|[\w?]+|.",
    re.DOTALL,
)


class Sources:
    """Reads each file once."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._files: dict[str, tuple[str, list[int]]] = {}

    def clause(self, place: Place) -> str:
        """The rule that starts here, on one line and without comments."""
        text, starts = self._file(place.file)
        if not 0 < place.line <= len(starts):
            return place.line_text.strip()
        pieces = []
        for piece in _PIECE.finditer(text, starts[place.line - 1] + max(place.column - 1, 0)):
            pieces.append(" " if piece["gap"] else piece[0])
            if piece[0] == ".":
                break
        return "".join(pieces)

    def _file(self, name: str) -> tuple[str, list[int]]:
        if name not in self._files:
            try:
                text = read_text(Path(name), self._limits)
                self._files[name] = text, [0, *(end.end() for end in re.finditer("\n", text))]
            except KosumiError:  # It has gone since it was loaded.
                self._files[name] = "", []
        return self._files[name]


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
    return isinstance(term, Call) and term.name in (*tree.COMPARISONS, *"+-*/%^")


def _operand(term: Term) -> str:
    return f"({written(term)})" if _is_infix(term) else written(term)
