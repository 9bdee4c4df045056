"""Formatting a text or a file, of rules, FML or an ontology."""

import codecs
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from kosumi.app.tools.editing.kinds import FML, ONTOLOGY, RULES, kind_of
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import encoding_of, read_bytes, replacing
from kosumi.base.limits import Limits
from kosumi.kernel.inspect.text import format_rules

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


def formatted(text: str, path: Path) -> str:
    """Raises KosumiError on a syntax error. Text of a kind that has no style comes back as it is.

    The result has the line ends of the text's first line.
    """
    line_end = first[0] if (first := re.search(r"\r\n?|\n", text)) else "\n"
    plain = re.sub(r"\r\n?", "\n", text)
    if kind_of(path) == RULES:
        return format_rules(plain, str(path)).replace("\n", line_end)
    if kind_of(path) == FML:
        from kosumi.app.tools.editing.fml_layout import format_fml

        return format_fml(plain, str(path)).replace("\n", line_end)
    if kind_of(path) == ONTOLOGY:
        from kosumi.app.tools.editing.ontology_layout import format_ontology, require_same_triples

        new = format_ontology(plain, str(path)).replace("\n", line_end)
        require_same_triples(text, new, str(path))
        return new
    return text


@dataclass(frozen=True)
class Reformat:
    """A file's text before and after. Saving keeps its encoding, byte for byte in comments."""

    path: Path
    old: str
    new: str
    mark: bytes
    encoding: str

    @classmethod
    def of(cls, path: Path, limits: Limits) -> "Reformat":
        data = read_bytes(path, limits)
        mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
        encoding = _MARKS.get(mark) or encoding_of(data).removesuffix("-sig")
        try:
            old = data[len(mark) :].decode(encoding, "surrogateescape")
            old.encode(encoding, "surrogateescape")
        except UnicodeError:
            raise error(Code.BAD_ENCODING, path, f"the file is not valid {encoding}") from None
        return cls(path, old, formatted(old, path), mark, encoding)

    def save(self) -> None:
        real = self.path.resolve()  # A link stays a link.
        with replacing(real) as partial:
            partial.write_bytes(self.mark + self.new.encode(self.encoding, "surrogateescape"))
            shutil.copymode(real, partial)
