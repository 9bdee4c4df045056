"""Rule files as written: tokens, statements, parsing and formatting. Imports nothing compiled."""

# ruff: noqa: F401
# mypy: implicit-reexport
from kosumi.kernel.logic.check import expectations, provenance
from kosumi.kernel.logic.check.expectations import MET, Case, cases, is_test_file
from kosumi.kernel.logic.check.load_options import (
    LoadOptions,
    functions_in,
    given_options,
    loading_with,
)
from kosumi.kernel.logic.syntax import lexer, renaming, tree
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
from kosumi.kernel.logic.syntax.preprocessor import Preprocessor, included_path
from kosumi.kernel.logic.syntax.tree import (
    DEGREE,
    FLOAT,
    NUMBER,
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
    Statement,
    Term,
    Value,
    Variable,
    is_wildcard,
    names,
    parts,
    variables,
)
