"""Rule files as written: tokens, statements, parsing and formatting. Imports nothing compiled."""

from kosumi.kernel.logic.check import expectations, provenance
from kosumi.kernel.logic.check.expectations import MET, Case, cases, is_test_file
from kosumi.kernel.logic.syntax import lexer, tree
from kosumi.kernel.logic.syntax.formatter import WIDTH, format_rules
from kosumi.kernel.logic.syntax.lexer import Token, code_tokens, linked_paths, tokenize, unquoted
from kosumi.kernel.logic.syntax.parser import (
    Paragraph,
    Passage,
    paragraphs,
    parse,
    parse_atom,
    parse_conditions,
    passages,
)
from kosumi.kernel.logic.syntax.tree import (
    DEGREE,
    FLOAT,
    NUMBER,
    QUALIFIERS,
    SYMBOL,
    UNSIGNED,
    WILDCARD,
    AggregateTerm,
    Call,
    Clause,
    Constant,
    Declaration,
    Import,
    Include,
    Pragma,
    Statement,
    Term,
    Value,
    Variable,
    is_wildcard,
    names,
    parts,
    variables,
)

__all__ = [  # noqa: RUF022
    # Tokens. `lexer` has their kinds.
    "lexer", "Token", "tokenize", "code_tokens", "linked_paths", "unquoted",
    # Parsing, and printing again. Only `paragraphs` goes on past a syntax error without raising.
    "parse", "parse_atom", "parse_conditions", "passages", "Passage", "paragraphs", "Paragraph",
    "format_rules", "WIDTH",
    # Statements and terms. `tree` has the rarer ones.
    "tree", "Statement", "Clause", "Declaration", "Import", "Include", "Pragma", "QUALIFIERS",
    "Term", "Variable", "Constant", "Call", "AggregateTerm", "Value", "WILDCARD",
    "is_wildcard", "names", "parts", "variables",
    "SYMBOL", "NUMBER", "UNSIGNED", "FLOAT", "DEGREE",
    # Test files, and where learned rules came from.
    "expectations", "Case", "cases", "is_test_file", "MET", "provenance",
]  # fmt: skip
