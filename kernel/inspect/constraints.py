"""The relations that a program's imports need to stay empty."""

from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.logic.syntax.parser import parse_atom
from kosumi.kernel.program import Program


def allow_asking(program: Program, fact: str) -> None:
    """A question about such a relation reads it, so from here on its rows stop no run."""
    for imported in checked_of(program).imports:
        if imported.constraint and imported.constraint.name == parse_atom(fact, "<fact>").name:
            imported.constraint = None
