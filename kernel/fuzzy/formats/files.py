"""Reading and writing a model in whichever format a file's name asks for."""

from importlib import import_module
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place, error
from kosumi.base.text import decode
from kosumi.base.writing import write_file
from kosumi.kernel.fuzzy.formats import old_dialect
from kosumi.kernel.fuzzy.formats.document import Document, parse_xml, standardise, validate
from kosumi.kernel.fuzzy.formats.reader import FmlReader
from kosumi.kernel.fuzzy.model import Model

TEXT_SUFFIXES = (".fll", ".fcl", ".fis")  # In the order of the columns of `words.py`.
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
        if not (text := decode(data, file)).strip():
            raise error(Code.TOO_LITTLE_DATA, file, "the file is empty")
        draft = import_module(f"{__package__}.draft").Draft(file, text, TEXT_SUFFIXES.index(suffix))
        with draft.reading():
            model: Model = import_module(f"{__package__}{suffix}").read(draft)
        return model
    document = standard_document(data, file)
    validate(document)
    return FmlReader(document).model()


def format_of(path: Path, asked_for: str | None = None) -> str:
    name = asked_for or path.suffix.lower().removeprefix(".").replace("xml", "fml")
    if name not in _WRITERS:
        hint = f"use one of {', '.join(_WRITERS)}"
        raise error(Code.UNKNOWN_FORMAT, path, f"unknown format '{name}'", hint)
    return name


def save_model(model: Model, path: Path, format_: str | None = None) -> list[str]:
    """Returns warnings about what had to change, such as a name with a space."""
    name = format_of(path, format_)
    warnings: list[str] = []
    text = import_module(f"{__package__}.{_WRITERS[name]}").write(model, warnings)
    for variable in (v for v in model.variables if v.is_labelled and name != "fml"):
        cause = f"only FML has labels, so the values of '{variable.name}' are numbers here"
        warnings.append(
            str(Diagnostic(Code.CANNOT_CONVERT, Place(str(path)), cause, "", "warning"))
        )
    write_file(path, text)
    return warnings
