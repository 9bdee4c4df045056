"""Rule text to statements: quickly where it is plain, and otherwise by the grammar."""

from kosumi.base.errors import KosumiError, Place
from kosumi.kernel.logic.syntax.quick_parser import QuickParser, UnusualError
from kosumi.kernel.logic.syntax.tree import ESCAPES, Call, Statement

__all__ = ["ESCAPES", "parse", "parse_atom", "parse_part"]


def parse(text: str, file: str) -> list[Statement]:
    return parse_part(text, file, 1)[0]


def parse_part(text: str, file: str, first_line: int) -> tuple[list[Statement], list[Place]]:
    """The statements of some whole lines of a file, and every place that they hold."""
    try:
        parser = QuickParser(text, file, first_line)
        return parser.statements(), parser.places
    except (UnusualError, KosumiError, RecursionError):
        from kosumi.kernel.logic.syntax.grammar_parser import (
            parse_by_grammar,  # lark is slow to import.
        )

        return parse_by_grammar(text, file, first_line)


def parse_atom(text: str, file: str) -> Call:
    from kosumi.kernel.logic.syntax.grammar_parser import atom_by_grammar

    return atom_by_grammar(text, file)
