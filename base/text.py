"""Bytes to text, for every kind of file that Kosumi reads. chardet names the encoding."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, error

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_COMMON = ("cp1252", "gb18030", "cp932", "cp949")
# A few Western accents fit these too, so they count only where chardet is sure.
_RARE = ("big5hkscs", "euc_jis_2004", "cp1250", "cp1251", "cp1253", "cp1254")
_SURE, _SURE_ENOUGH_TO_GUESS = 0.03, 0.01
# Programs name the narrow standard and then write Windows' superset of it.
_SUPERSETS = {"iso8859-1": "cp1252", "euc_kr": "cp949", "shift_jis_2004": "cp932"}
# UTF-8 that no other encoding is likely to make: a byte order mark, a curly quote or a euro, Â or Ã
# and a sign (but not alone, which may be Chinese), or three Cyrillic or Asian letters.
_WORD_IN_UTF8 = re.compile(
    rb"(?<![\x80-\xff])(?:\xef\xbb\xbf|\xe2[\x80\x82][\x80-\xbf]|[\xc2\xc3][\x80-\xbf][A-Za-z]"
    rb"|(?:(?<=[A-Za-z])[\xc2-\xc5][\x80-\xbf]"
    rb"|(?:[\xd0\xd1][\x80-\xbf]|[\xe3-\xed][\x80-\xbf]{2}){3,})(?![\x80-\xff]))"
)
_PIECE_BYTES = 2**20


def decode(data: bytes, file: object = "<text>", declared: str | None = None) -> str:
    """The text, with every kind of line end as a line feed. See `decode_exactly`."""
    text = decode_exactly(data, file, declared)[0]
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode_exactly(
    data: bytes, file: object = "<text>", declared: str | None = None, guess: bool = False
) -> tuple[str, str]:
    """The text, with its own line ends and no byte order mark, and the name of its codec.

    `declared` is the encoding that the file claims. Only Unicode overrules it, since editors
    convert a file and leave its declaration. With `guess`, an encoding that is not clear is used
    and not refused: a game record has few words to go by. Raises KosumiError at a line of `file`.
    """
    encoding = encoding_of(data, file, declared, guess)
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


def encoding_of(
    data: bytes, file: object = "", declared: str | None = None, guess: bool = False, line: int = 1
) -> str:
    """The name of the codec. Raises KosumiError if chardet cannot settle it."""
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
        include_encodings=(*_UNICODE, *([claimed] if claimed else _COMMON + _RARE)),
        no_match_encoding=claimed or "cp1252",
    )
    sure = _SURE_ENOUGH_TO_GUESS if guess else _SURE
    usable = (r for r in ranking if r["confidence"] >= sure or r["encoding"] not in _RARE)
    best = next(usable, ranking[0])
    encoding = "utf-8" if best["encoding"] in (None, "ascii") else str(best["encoding"])
    is_outdone = ranking[0]["confidence"] > 2 * best["confidence"]
    is_likely = encoding in (*_UNICODE, claimed) or (encoding == "cp1252" and not is_outdone)
    if not (guess or is_likely or best["confidence"] >= sure):
        before = len(data) - len(data.lstrip(bytes(range(128))))
        raise _refusal(file, line + data.count(b"\n", 0, before), "the encoding is not clear")
    return encoding


def _decoded(
    decoder: codecs.IncrementalDecoder,
    encoding: str,
    data: bytes,
    file: object,
    line: int = 1,
    final: bool = True,
) -> str:
    may_mix = not encoding.startswith("utf") and re.search(rb"[\xc2-\xef][\x80-\xbf]", data)
    if may_mix and (word := _WORD_IN_UTF8.search(data)):
        other = data.decode(errors="replace").partition("\ufffd")[0].count("\n") + line
        utf8 = line + data.count(b"\n", 0, word.start())
        cause = f"the file mixes encodings: line {utf8} is UTF-8, and this is not"
        raise _refusal(file, other, cause)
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
