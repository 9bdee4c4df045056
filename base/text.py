"""Bytes to text, for every kind of file that Kosumi reads. chardet names the encoding."""

import codecs
import re
from collections.abc import Iterator
from math import inf
from typing import IO

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place, error
from kosumi.base.slips import warn

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# The old encodings, and what chardet's confidence in each counts for. It finds Greek or Chinese
# in a few Latin accents, and hardly tells Turkish letters from Western ones.
_OLD = {"cp1252": 1.1, "cp1250": 1, "cp1254": 1.8} | dict.fromkeys(
    ("cp1251", "cp1253", "gb18030", "cp932", "cp949", "big5hkscs", "euc_jis_2004"), 0.5
)
_BY_SIGNS_ALONE = {"cp1252": 1.0, "cp1250": 1.0}
_SURE, _SURE_IF_WESTERN = 3, 1.5  # How many times likelier than any other a reading must be.
_FEWEST_BYTES = 16  # Of words that tell. A name or two can be good Chinese and good Korean at once.
# Figures, repeated cells and signs such as `m³` would drown the few words that tell.
_WORD = re.compile(rb"[@-\xff]{3,}|[\x80-\xff][@-\xff]")
# Programs name the narrow standard and then write Windows' superset of it.
_SUPERSETS = {"iso8859-1": "cp1252", "euc_kr": "cp949", "shift_jis_2004": "cp932"}
# UTF-8 that no other encoding is likely to make: a byte order mark, a curly quote or a euro, Â or Ã
# and a sign (but not alone, which may be Chinese), or three Cyrillic or Asian letters.
_WORD_IN_UTF8 = re.compile(
    rb"(?<![\x80-\xff])(?:\xef\xbb\xbf|\xe2[\x80\x82][\x80-\xbf]|[\xc2\xc3][\x80-\xbf][A-Za-z]"
    rb"|(?:(?<=[A-Za-z])[\xc2-\xc5][\x80-\xbf]"
    rb"|(?:[\xd0\xd1][\x80-\xbf]|[\xe3-\xed][\x80-\xbf]{2}){3,})(?![\x80-\xff]))"
)
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_WAY_OUT = 'save it as UTF-8, or name its encoding: encoding="cp1250" in an .input'
_PIECE_BYTES = 2**20


def decode(data: bytes, file: object = "<text>", declared: str | None = None) -> str:
    """The text, with every kind of line end as a line feed. See `decode_exactly`."""
    text = decode_exactly(data, file, declared)[0]
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode_exactly(
    data: bytes, file: object = "<text>", declared: str | None = None
) -> tuple[str, str]:
    """The text, with its own line ends and no byte order mark, and the name of its codec.

    `declared` is the encoding that the file claims, by default in an XML declaration. Only Unicode
    overrules it, since editors convert a file and leave its declaration. Raises KosumiError at a
    line of `file`.
    """
    encoding = _encoding(data, file, declared or xml_encoding(data))
    return _decoded(codecs.getincrementaldecoder(encoding)(), encoding, data, file), encoding


def decode_stream(stream: IO[bytes], file: object, declared: str | None = None) -> Iterator[str]:
    """As `decode_exactly`, in pieces. The first that is not ASCII gives the file's encoding."""
    decoder: codecs.IncrementalDecoder = codecs.getincrementaldecoder("utf-8")()
    encoding, line, is_ascii = "utf-8", 1, True
    while piece := stream.read(_PIECE_BYTES):
        piece += stream.readline(_PIECE_BYTES)
        if is_ascii:
            encoding = _encoding(piece, file, declared, line)
            decoder = codecs.getincrementaldecoder(encoding)()
        text = _decoded(decoder, encoding, piece, file, line, final=False)
        is_ascii = is_ascii and encoding == "utf-8" and piece.isascii()
        line += _line_feeds(piece) if encoding == "utf-8" else text.count("\n")
        yield text
    _decoded(decoder, encoding, b"", file, line)


def _line_feeds(data: bytes) -> int:
    """Python's own count is several times slower, and holds up the threads that scan the text."""
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def xml_encoding(data: bytes) -> str | None:
    """The encoding that an XML declaration names, be the declaration itself in UTF-16."""
    found = _XML_DECLARATION.match(data[:800].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff"))
    return found[1].decode() if found else None


def is_unicode(data: bytes) -> bool:
    return _is_wide(data) or _is_utf8(data)


def _is_wide(data: bytes) -> bool:
    """Whether it may be UTF-16 or UTF-32. Nulls at the end may be padding."""
    return data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) or b"\0" in data.rstrip(b"\0")


def _is_utf8(data: bytes) -> bool:
    """A piece of a stream may end inside a character."""
    try:
        if not data.isascii():
            codecs.utf_8_decode(data, "strict", len(data) < _PIECE_BYTES)
    except UnicodeDecodeError:
        return False
    return True


def old_codec(declared: str) -> str | None:
    """None for Unicode, which the bytes themselves show, and for a name that is not known."""
    from chardet.registry import lookup_encoding

    name = lookup_encoding(declared)
    return _SUPERSETS.get(name, name) if name and name not in ("ascii", *_UNICODE) else None


def unclear(data: bytes, file: object, best: str, rival: str, line: int = 1) -> Diagnostic | None:
    """The first word that two encodings read differently, as a doubt between them."""
    for word in dict.fromkeys(re.findall(rb"[@-\xff]+", data)):
        if (one := word.decode(best, "replace")) != (other := word.decode(rival, "replace")):
            place = Place(str(file), line + data.count(b"\n", 0, data.find(word)))
            readings = f"{one[:24]!r} in {best}, or {other[:24]!r} in {rival}"
            cause = f"the encoding is not clear: {readings}"
            return Diagnostic(Code.BAD_ENCODING, place, cause, _WAY_OUT)
    return None


def _encoding(data: bytes, file: object, declared: str | None, line: int = 1) -> str:
    """The name of the codec. Raises KosumiError if chardet finds two readings about as likely."""
    is_wide = _is_wide(data)
    if not is_wide and _is_utf8(data):  # Loading chardet's models takes 0.09 s.
        return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    if not is_wide and declared and (claimed := old_codec(declared)):
        return claimed
    import chardet

    words = [] if is_wide else sorted(dict.fromkeys(_WORD.findall(data)), key=bytes.isascii)
    ranking = chardet.detect_all(
        data if is_wide else b" %s " % b" ".join(words),
        ignore_threshold=True,
        compat_names=False,
        include_encodings=("ascii", *_UNICODE, *_OLD),
    )
    found = {str(one["encoding"]): one["confidence"] for one in ranking}
    if is_wide:
        return next((name for name in found if name in _UNICODE), "utf-8")
    scores = {name: found[name] * _OLD[name] for name in found if name in _OLD} or _BY_SIGNS_ALONE
    best, *others = sorted(scores, key=scores.__getitem__, reverse=True)
    is_western = not unclear(data, file, best, "cp1252")
    is_short = sum(len(word) for word in words if not word.isascii()) < _FEWEST_BYTES
    lead = _SURE_IF_WESTERN if is_western else inf if is_short else _SURE
    near = (rival for rival in others if scores[best] / lead <= scores[rival])
    if doubt := next(filter(None, (unclear(data, file, best, one, line) for one in near)), None):
        _check_unmixed(data, best, file, line)
        if not is_western:
            raise KosumiError(doubt)
        warn(doubt.place, f"{doubt.cause}; the first is taken", doubt.hint)
    return "cp1252" if is_western else best


def _check_unmixed(data: bytes, encoding: str, file: object, line: int) -> None:
    may_mix = not encoding.startswith("utf") and re.search(rb"[\xc2-\xef][\x80-\xbf]", data)
    if may_mix and (word := _WORD_IN_UTF8.search(data)):
        other = data.decode(errors="replace").partition("\ufffd")[0].count("\n") + line
        utf8 = line + data.count(b"\n", 0, word.start())
        cause = f"the file mixes encodings: line {utf8} is UTF-8, and this is not"
        raise _refusal(file, other, cause)


def _decoded(
    decoder: codecs.IncrementalDecoder,
    encoding: str,
    data: bytes,
    file: object,
    line: int = 1,
    final: bool = True,
) -> str:
    _check_unmixed(data, encoding, file, line)
    try:
        return decoder.decode(data, final)
    except UnicodeDecodeError as problem:
        before = problem.object[: problem.start].decode(encoding, "ignore")
        cause = f"this line is not {encoding} text, as the rest of the file is"
        is_binary = b"\0" in data and encoding == "utf-8"
        cause = "this is not a text file" if is_binary else cause
        raise _refusal(file, line + before.count("\n"), cause) from None


def _refusal(file: object, line: int, cause: str) -> KosumiError:
    return error(Code.BAD_ENCODING, Place(str(file), line), cause, "save it as text in UTF-8")
