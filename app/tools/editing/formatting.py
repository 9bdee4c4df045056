"""Formatting a text or a file, of rules, FML or an ontology."""

import difflib
import re
from dataclasses import dataclass
from pathlib import Path

from kosumi.app.tools.editing import turtle
from kosumi.app.tools.editing.kinds import FML, ONTOLOGY, RULES, read_as
from kosumi.app.tools.editing.markup import looks_like_xml
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.text import decode_exactly
from kosumi.base.writing import write_file
from kosumi.kernel.inspect.text import format_rules

FORMATTED = (RULES, FML, ONTOLOGY)
_UNSTYLED = (".ofn", ".omn", ".obo", ".jsonld")
# Functional syntax, Manchester syntax, OBO or JSON-LD, under another suffix.
_OTHER_SYNTAX = re.compile(
    r"(?:\s|#.*)*+((Prefix|Ontology)[ \t]*(\(|:\s)|format-version:|(\[\s*)?\{)"
)


def formatted(text: str, path: Path) -> str:
    """Raises KosumiError on a syntax error. Text of a kind that has no style comes back as it is.

    The result has the line ends of the text's first line.
    """
    line_end = first[0] if (first := re.search(r"\r\n?|\n", text)) else "\n"
    plain = re.sub(r"\r\n?", "\n", text)
    kind, file = read_as(path), str(path)
    if kind == RULES:
        return format_rules(plain, file).replace("\n", line_end)
    if kind == FML or (kind == ONTOLOGY and looks_like_xml(text)):
        from kosumi.app.tools.editing.xml_layout import format_xml  # lxml is slow to import.

        return format_xml(plain, file, kind == FML).replace("\n", line_end)
    if kind != ONTOLOGY or path.suffix.lower() in _UNSTYLED or _OTHER_SYNTAX.match(plain):
        return text
    # Line ends inside a Turtle literal are part of it, so making them uniform can change it.
    said, new = turtle.triples(text, file), turtle.format_turtle(plain).replace("\n", line_end)
    if turtle.triples(new, file) != said:
        cause = "formatting would change what this ontology says"
        raise error(Code.CANNOT_FORMAT, file, cause, "give the whole file one kind of line end")
    return new


@dataclass(frozen=True)
class Reformat:
    """A file's text before and after, and its encoding, which saving keeps."""

    path: Path
    old: str
    new: str
    encoding: str

    @classmethod
    def of(cls, data: bytes, path: Path) -> "Reformat":
        old, encoding = decode_exactly(data, path)
        new = cls(path, old, formatted(old, path), encoding)
        # An encoding is told from the whole text, so the new one might be taken for another.
        if new.changes and decode_exactly(new.data, path)[0] != new.new:
            cause = "once formatted, this file would be read in another encoding"
            raise error(Code.CANNOT_FORMAT, path, cause, "save it as text in UTF-8")
        return new

    @classmethod
    def of_stream(cls, data: bytes) -> "Reformat":
        """FML if it starts with a tag, and else rules."""
        text, _ = decode_exactly(data, "stdin")
        return cls.of(data, Path("stdin.fml" if text.lstrip().startswith("<") else "stdin.dl"))

    @property
    def changes(self) -> bool:
        return self.new != self.old

    @property
    def data(self) -> bytes:
        return self.new.encode(self.encoding)

    def save(self) -> None:
        write_file(self.path, self.data, in_place=True)

    def difference(self) -> str:
        old, new = (re.split(r"\r\n?|\n", text.expandtabs(4)) for text in (self.old, self.new))
        name = str(self.path)
        return "\n".join(difflib.unified_diff(old, new, name, name, lineterm=""))
