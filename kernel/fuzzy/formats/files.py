"""Reading and writing a model in whichever format a file's name asks for."""

from importlib import import_module
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import decode, replacing
from kosumi.kernel.fuzzy.formats import old_dialect
from kosumi.kernel.fuzzy.formats.document import Document, parse_xml, standardise, validate
from kosumi.kernel.fuzzy.formats.reader import read_model
from kosumi.kernel.fuzzy.model import Model

TEXT_SUFFIXES = (".fll", ".fcl", ".fis")
SUFFIXES = (".fml", ".xml", *TEXT_SUFFIXES)
_WRITERS = {"fml": "writer", "old-fml": "old_dialect", "fll": "fll", "fcl": "fcl", "fis": "fis"}


def standard_document(data: bytes, file: str) -> Document:
    document = parse_xml(data, file)
    is_old = old_dialect.is_old(document.root)
    if is_old:
        old_dialect.modernise(document)
    standardise(document, is_noted=not is_old)
    return document


def parse_model(data: bytes, file: str) -> Model:
    suffix = Path(file).suffix.lower()
    if suffix in TEXT_SUFFIXES:
        if not decode(data).strip():
            raise error(Code.TOO_LITTLE_DATA, file, "the file is empty")
        model: Model = import_module(f"{__package__}{suffix}").read(decode(data), file)
        return model
    document = standard_document(data, file)
    validate(document)
    return read_model(document)


def format_of(path: Path, asked_for: str | None = None) -> str:
    name = asked_for or path.suffix.lower().removeprefix(".").replace("xml", "fml")
    if name not in _WRITERS:
        raise error(
            Code.UNKNOWN_FORMAT,
            path,
            f"unknown format '{name}'",
            f"use one of {', '.join(_WRITERS)}",
        )
    return name


def save_model(model: Model, path: Path, format_: str | None = None) -> list[str]:
    """Returns warnings about what had to change, such as a name with a space."""
    name = format_of(path, format_)
    warnings: list[str] = []
    text = import_module(f"{__package__}.{_WRITERS[name]}").write(model, warnings)
    with replacing(path) as partial:
        partial.write_text(text, "utf-8")
    return warnings
