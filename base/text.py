"""Bytes to text, for every kind of file that Kosumi reads. chardet names the encoding."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, error
from kosumi.base.slips import warn

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_EAST_ASIAN = ("gb18030", "cp932", "cp949", "big5hkscs", "euc_jis_2004")
# What chardet's confidence in each old encoding counts for: a factor, and a head start. It finds
# Greek or Chinese in a few Western accents, and no language at all in `m²`.
_PRIORS = {
    "cp1252": (1, 0.002),
    "cp1254": (0.9, 0),
    "cp1250": (0.75, 0),
    **dict.fromkeys(("cp1251", "cp1253"), (0.4, 0)),
    **dict.fromkeys(_EAST_ASIAN, (1, -0.008)),
}
# How far a reading must lead any other. Between the two, only Excel's Western one is used.
_LIKELY, _SURE = 1.3, 2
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
_WAY_OUT = 'save it as UTF-8, or name its encoding: encoding="cp1250" in an .input, CA[…] in SGF'
_PIECE_BYTES = 2**20


def decode(data: bytes, file: object = "<text>", declared: str | None = None) -> str:
    """The text, with every kind of line end as a line feed. See `decode_exactly`."""
    text = decode_exactly(data, file, declared)[0]
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode_exactly(
    data: bytes, file: object = "<text>", declared: str | None = None, guess: bool = False
) -> tuple[str, str]:
    """The text, with its own line ends and no byte order mark, and the name of its codec.

    `declared` is the encoding that the file claims, by default in an XML declaration. Only Unicode
    overrules it, since editors convert a file and leave its declaration. With `guess`, an encoding
    that is not clear gives a warning and no error: a game record has few words to go by. Raises
    KosumiError at a line of `file`.
    """
    encoding = encoding_of(data, file, declared or xml_encoding(data), guess)
    return _decoded(codecs.getincrementaldecoder(encoding)(), encoding, data, file), encoding


def decode_stream(stream: IO[bytes], file: object, declared: str | None = None) -> Iterator[str]:
    """As `decode_exactly`, in pieces. The first that is not ASCII gives the file's encoding."""
    decoder: codecs.IncrementalDecoder = codecs.getincrementaldecoder("utf-8")()
    encoding, line, is_ascii = "utf-8", 1, True
    while piece := stream.read(_PIECE_BYTES):
        piece += stream.readline(_PIECE_BYTES)
        if is_ascii:
            encoding = encoding_of(piece, file, declared, line=line)
            decoder = codecs.getincrementaldecoder(encoding)()
        text = _decoded(decoder, encoding, piece, file, line, final=False)
        is_ascii = is_ascii and encoding == "utf-8" and piece.isascii()
        line += text.count("\n")
        yield text
    _decoded(decoder, encoding, b"", file, line)


def xml_encoding(data: bytes) -> str | None:
    """The encoding that an XML declaration names, be the declaration itself in UTF-16."""
    found = _XML_DECLARATION.match(data[:800].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff"))
    return found[1].decode() if found else None


def encoding_of(
    data: bytes, file: object = "", declared: str | None = None, guess: bool = False, line: int = 1
) -> str:
    """The name of the codec. Raises KosumiError if chardet finds two readings about as likely."""
    if data.isascii() and b"\0" not in data:  # Loading chardet's models takes 0.09 s.
        return "utf-8"
    import chardet
    from chardet.registry import lookup_encoding

    named = declared and lookup_encoding(declared)
    claimed = _SUPERSETS.get(named, named) if named and named not in _UNICODE else None
    ranking = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        compat_names=False,
        include_encodings=(*_UNICODE, *([claimed] if claimed else _PRIORS)),
        no_match_encoding=claimed or "cp1252",
    )
    scores = {
        name: max(one["confidence"] * factor + start, 0)
        for one in ranking
        if (name := one["encoding"]) not in (None, "ascii")
        for factor, start in [_PRIORS.get(name, (1, 0))]
    }
    best, *others = sorted(scores, key=scores.__getitem__, reverse=True) or ["utf-8"]
    for rival in (other for other in others if scores[best] < _SURE * scores[other]):
        readings = (data.decode(name, "replace").split("\n") for name in (best, rival))
        for number, (one, other) in enumerate(zip(*readings, strict=False), line):
            if one != other:
                at = max([*map(str.__eq__, one, other), False].index(False) - 12, 0)
                one, other = one[at : at + 24].strip(), other[at : at + 24].strip()
                cause = f"the encoding is not clear: {one!r} in {best}, or {other!r} in {rival}"
                if not (guess or (best == "cp1252" and scores[best] >= _LIKELY * scores[rival])):
                    _check_unmixed(data, best, file, line)
                    raise error(Code.BAD_ENCODING, Place(str(file), number), cause, _WAY_OUT)
                warn(Place(str(file), number), f"{cause}; it is read as {best}", _WAY_OUT)
                return best
    return best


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
