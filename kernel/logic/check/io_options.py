"""The options of `.input` and `.output`, which are Soufflé's."""

import re
from dataclasses import dataclass

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, did_you_mean, error
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.syntax.tree import Directive

_OPTIONS = ("IO", "filename", "dbname", "delimiter", "headers", "columns", "rfc4180", "encoding")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Dialect:
    """What is known of a file before it is read. The defaults suit a file that is merely named."""

    delimiter: str | None = None
    has_header: bool | None = None  # None: there must be one, but nobody has said so.
    is_csv: bool = True
    picked: tuple[int, ...] | None = None
    encoding: str | None = None

    @property
    def usual_delimiter(self) -> str:
        return self.delimiter or ("," if self.is_csv else "\t")

    @property
    def quotes_cells(self) -> bool:
        """A header above commas or semicolons shows a spreadsheet's file."""
        return self.is_csv or (bool(self.has_header) and self.delimiter in (",", ";"))


def check_options(directive: Directive, relation: Relation) -> None:
    options = directive.options
    stream = "stdin" if directive.kind == "input" else "stdout"
    for name in sorted(options.keys() - set(_OPTIONS)):
        raise _refusal(directive, f"unknown option '{name}'", did_you_mean(name, _OPTIONS))
    if options.get("IO", "file") not in ("file", "sqlite", stream):
        cause = f"IO={options['IO']} is not supported"
        raise _refusal(directive, cause, f"use file, sqlite or {stream}")
    if is_sqlite(directive) and not options.keys() & {"dbname", "filename"}:
        cause = "IO=sqlite needs the name of the database"
        raise _refusal(directive, cause, 'add dbname="facts.db"')
    if "dbname" in options and not is_sqlite(directive):
        raise _refusal(directive, "'dbname' needs IO=sqlite")
    if "columns" in options and not re.fullmatch(
        ":".join(["[0-9]{1,6}"] * len(relation.types)) or "(?!)", options["columns"]
    ):
        raise _refusal(directive, f"'columns' needs {len(relation.types)} numbers, as in \"2:0\"")
    dialect = dialect_of(directive)
    delimiter = options.get("delimiter", "\t")
    if not re.fullmatch(r'[^\r\n"\w.+-]' if dialect.is_csv else "[^\r\n]+", delimiter):
        hint = "it is not empty, and in CSV it is one character that no number has"
        raise _refusal(directive, f"{delimiter!r} cannot be the delimiter", hint)
    if dialect.encoding is not None and directive.kind != "input":
        raise _refusal(directive, "only an input takes 'encoding': outputs are UTF-8")
    if dialect.encoding is not None:
        from chardet.registry import lookup_encoding

        if not lookup_encoding(dialect.encoding):
            raise _refusal(directive, f"unknown encoding '{dialect.encoding}'")


def _refusal(directive: Directive, cause: str, hint: str = "") -> KosumiError:
    return error(Code.BAD_DIRECTIVE, directive.place, cause, hint)


def dialect_of(directive: Directive) -> Dialect:
    options = directive.options
    picked = tuple(map(int, options["columns"].split(":"))) if "columns" in options else None
    has_header, is_csv = _is_set(directive, "headers"), _is_set(directive, "rfc4180")
    return Dialect(options.get("delimiter"), has_header, is_csv, picked, options.get("encoding"))


def _is_set(directive: Directive, option: str) -> bool:
    value = directive.options.get(option, "false")
    if value.lower() not in _TRUTHS:
        raise _refusal(directive, f"'{option}' is true or false, not '{value}'")
    return _TRUTHS[value.lower()]


def is_sqlite(directive: Directive) -> bool:
    return directive.options.get("IO") == "sqlite"
