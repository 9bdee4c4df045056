"""The options of `.input` and `.output`: Soufflé's, and those for other people's tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, did_you_mean, error
from kosumi.base.slips import warn
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.check.times import zone_named
from kosumi.kernel.logic.syntax.tree import Directive

TEXT, SQLITE, JSON, JSON_LINES, PARQUET, XLSX, ODS = (
    *("text", "sqlite", "json", "jsonl", "parquet", "xlsx", "ods"),
)
_BY_SUFFIX = {f".{name}": name for name in (JSON, JSON_LINES, PARQUET, XLSX, ODS)}
_BY_SUFFIX[".ndjson"] = JSON_LINES
_BY_IO = {"sqlite": SQLITE, "json": JSON, "jsonfile": JSON}
_OPTIONS = (
    *("IO", "name", "filename", "dbname", "delimiter", "headers", "columns", "rfc4180", "compress"),
    *("format", "attributeNames", "encoding", "sheet", "dates", "zone", "verbatim"),
)
_HEADER = "header."
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# Times that are counts: the microseconds in each, and the count at the start of 1970.
EPOCH_UNITS = {"seconds": (10**6, 0), "milliseconds": (1000, 0), "serial": (86_400 * 10**6, 25_569)}


@dataclass(frozen=True)
class Dialect:
    """What is known of a file before it is read. The defaults suit a file that is merely named."""

    delimiter: str | None = None
    has_header: bool | None = None  # None: there must be one, but nobody has said so.
    is_csv: bool = True
    picked: tuple[int, ...] | None = None
    encoding: str | None = None
    format: str | None = None  # None: as the file's name or its first bytes show.
    sheet: str | None = None
    is_verbatim: bool = False

    @property
    def usual_delimiter(self) -> str:
        return self.delimiter or ("," if self.is_csv else "\t")

    @property
    def quotes_cells(self) -> bool:
        """A header above commas or semicolons shows a spreadsheet's file."""
        return self.is_csv or (bool(self.has_header) and self.delimiter in (",", ";"))

    @property
    def guards_formulas(self) -> bool:
        """Whether an apostrophe stands before text that a spreadsheet would compute."""
        return self.quotes_cells and self.has_header is not False and not self.is_verbatim


def check_options(directive: Directive, relation: Relation) -> None:
    options, is_input = directive.options, directive.kind == "input"
    known = [*_OPTIONS, *(_HEADER + column for column in relation.columns)]
    for name in sorted(options.keys() - set(known)):
        if (hint := did_you_mean(name, known)) or name.startswith(_HEADER):
            raise _refusal(directive, f"unknown option '{name}'", hint)
        warn(directive.place, f"unknown option '{name}', which is ignored")
    streams = ["stdin"] if is_input else ["stdout", "stdoutprintsize"]
    if options.get("IO", "file") not in (kinds := ["file", *_BY_IO, *streams]):
        raise _refusal(directive, f"IO={options['IO']} is not supported", f"use {', '.join(kinds)}")
    if "dbname" in options and options.get("IO") != SQLITE:
        raise _refusal(directive, "'dbname' needs IO=sqlite")
    if "columns" in options and not re.fullmatch(
        ":".join(["[0-9]{1,6}"] * len(relation.types)) or "(?!)", options["columns"]
    ):
        hint = f'to read a column by its heading, write {_HEADER}COLUMN="Its heading"'
        cause = f"'columns' needs {len(relation.types)} numbers, as in \"2:0\""
        raise _refusal(directive, cause, hint)
    if options.get("format", "list") not in ("list", "object"):
        hint = 'the format of times is given as dates="DD/MM/YYYY"'
        raise _refusal(directive, "'format' is list or object, for JSON's rows", hint)
    dialect = dialect_of(directive)
    delimiter = options.get("delimiter", "\t")
    if not re.fullmatch(r'[^\r\n"\w.+-]+' if dialect.is_csv else "[^\r\n]+", delimiter):
        hint = "it is not empty, and in CSV it has no character that a number has"
        raise _refusal(directive, f"{delimiter!r} cannot be the delimiter", hint)
    for name in () if is_input else options.keys() & {"encoding", "dates", "zone"}:
        raise _refusal(directive, f"only an input takes '{name}': outputs are UTF-8, and in UTC")
    is_set(directive, "compress")
    check_spellings(options, directive.place)


def check_spellings(options: Mapping[str, str | None], place: Place) -> None:
    """The options that say how a table's text is written."""
    if (encoding := options.get("encoding")) is not None:
        from chardet.registry import lookup_encoding

        if not lookup_encoding(encoding):
            raise error(Code.BAD_DIRECTIVE, place, f"unknown encoding '{encoding}'")
    dates = options.get("dates")
    if dates and not (date_order(dates) or "%" in dates or dates in EPOCH_UNITS):
        hint = f"write DD/MM/YYYY, MM/DD/YYYY, YY/MM/DD, {', '.join(EPOCH_UNITS)} or %d%m%Y"
        raise error(Code.BAD_DIRECTIVE, place, f"'{dates}' is not a format of dates", hint)
    try:
        zone_named(zone) if (zone := options.get("zone")) else None
    except ValueError as problem:
        raise error(Code.BAD_DIRECTIVE, place, str(problem)) from None


def date_order(dates: str) -> str:
    """DMY for a format such as DD/MM/YYYY, and nothing for one of another kind."""
    found = re.match(r"([DMY])\1*[^\w%]*([DMY])\2*[^\w%]*([DMY])", dates.upper())
    order = "".join(found.groups()) if found else ""
    return order if order in ("DMY", "MDY", "YMD") else ""


def _refusal(directive: Directive, cause: str, hint: str = "") -> KosumiError:
    return error(Code.BAD_DIRECTIVE, directive.place, cause, hint)


def dialect_of(directive: Directive) -> Dialect:
    options = directive.options
    picked = tuple(map(int, options["columns"].split(":"))) if "columns" in options else None
    is_text = not options.keys().isdisjoint(("delimiter", "rfc4180"))
    by_name = TEXT if is_text else format_named(options.get("filename", ""))
    is_mapped = "headers" not in options and any(key.startswith(_HEADER) for key in options)
    return Dialect(
        options.get("delimiter"),
        is_mapped or is_set(directive, "headers"),
        is_set(directive, "rfc4180"),
        picked,
        options.get("encoding"),
        _BY_IO.get(options.get("IO", ""), by_name),
        options.get("sheet"),
        is_set(directive, "verbatim"),
    )


def format_named(file: str) -> str | None:
    return _BY_SUFFIX.get(PurePath(file.lower().removesuffix(".gz")).suffix)


def headings(directive: Directive, relation: Relation) -> tuple[str, ...]:
    return tuple(directive.options.get(_HEADER + name, name) for name in relation.columns)


def name_of(directive: Directive) -> str:
    """What the relation's file, table or sheet is called."""
    return directive.options.get("name", directive.relation)


def is_set(directive: Directive, option: str) -> bool:
    value = directive.options.get(option, "false")
    if value.lower() not in _TRUTHS:
        raise _refusal(directive, f"'{option}' is true or false, not '{value}'")
    return _TRUTHS[value.lower()]
