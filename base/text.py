"""Bytes to text, for every kind of file that Kosumi reads. chardet names the encoding."""

import codecs
import re
from contextlib import suppress

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, error

_USUAL = "cp1252"
# A few accents fit many code pages about equally, so the usual one is given a head start:
# another must be this much more confident, or this many times as confident.
_CLEAR_LEAD, _CLEAR_RATIO = 0.01, 10
# Programs name the narrow standard and then write its superset, as browsers also assume.
_SUPERSETS = {
    "ascii": "cp1252",
    "big5": "cp950",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
}
# What HTML lets a page be in, less the encodings that could claim plain ASCII.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (874, *range(1250, 1258))),
    *("koi8-r", "big5hkscs", "cp932", "cp949", "euc_jis_2004", "gb18030"),
)
_TWO_BYTE = ("big5hkscs", "cp950", "cp932", "cp949", "euc_jp", "euc_jis_2004", "gb18030")
# What a letter and a sign of Windows-1252, such as ß and “, make if read as UTF-8.
_BY_CHANCE = re.compile("[\u0250-\u02ff\u0700-\u07ff]")
_SAVE_AGAIN = "save the whole file as UTF-8"


def decode(data: bytes, file: object = "<text>", declared: str | None = None) -> str:
    """The text, with every kind of line end as a line feed. See `decode_exactly`."""
    text = decode_exactly(data, file, declared)[0]
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode_exactly(
    data: bytes, file: object = "<text>", declared: str | None = None
) -> tuple[str, str]:
    """The text, with its own line ends and no byte order mark, and the name of its codec.

    `declared` is the encoding that the file claims. It is believed if it fits, unless the bytes
    are Unicode: editors convert a file and leave its declaration as it was.
    Raises KosumiError, at a line of `file`, for bytes that are not text in one encoding.
    """
    encoding = encoding_of(data, file, declared)
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError as problem:
        line = data[: problem.start].decode(encoding, "replace").count("\n") + 1
        cause = f"this line is not {encoding} text, as the rest of the file is"
        if b"\0" in data and encoding == "utf-8":
            raise error(Code.BAD_ENCODING, str(file), "this is not a text file") from None
        raise error(Code.BAD_ENCODING, Place(str(file), line), cause, _SAVE_AGAIN) from None


def encoding_of(data: bytes, file: object = "<text>", declared: str | None = None) -> str:
    """The codec that `decode_exactly` uses, for a reader that decodes as it goes."""
    import chardet

    ranking = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        compat_names=False,
        include_encodings=_CANDIDATES,
    )
    fits = {found["encoding"] or "utf-8": found["confidence"] for found in ranking}
    if _USUAL in fits:
        fits[_USUAL] = min(fits[_USUAL] + _CLEAR_LEAD, fits[_USUAL] * _CLEAR_RATIO)
    encoding = max(fits, key=fits.__getitem__)
    if encoding == "ascii" or encoding.startswith("utf"):
        return "utf-8" if encoding == "ascii" else encoding
    with suppress(LookupError, ValueError):
        claimed = codecs.lookup(declared or _USUAL).name
        claimed = _SUPERSETS.get(claimed, claimed)
        # Many programs claim Latin-1 whatever they write.
        if claimed != _USUAL and b"<a[\\u]".decode(claimed) == "<a[\\u]" and data.decode(claimed):
            encoding = claimed
    if mixture := _mixture(data, str(file), encoding):
        raise mixture
    return encoding


def _mixture(data: bytes, file: str, encoding: str) -> KosumiError | None:
    """The error for a file that is not UTF-8 as a whole, if some of its lines are."""
    if not re.search(rb"[\xc2-\xf4][\x80-\xbf]", data):
        return None
    lines: dict[bool, list[int]] = {True: [], False: []}
    for number, line in enumerate(data.splitlines(), 1):
        if not line.isascii():
            text = line.decode(errors="ignore")
            is_utf8 = len(text.encode()) == len(line)
            if not is_utf8 or not _BY_CHANCE.search(text):
                lines[is_utf8].append(number)
    utf8, other = lines[True], lines[False]
    # In a two-byte encoding, a line with a short name is now and then UTF-8 by chance.
    if not utf8 or not other or (encoding in _TWO_BYTE and len(utf8) < len(other) / 4):
        return None
    cause = f"the file mixes encodings: line {utf8[0]} is UTF-8, and line {other[0]} is not"
    odd = utf8 if len(utf8) < len(other) else other
    return error(Code.BAD_ENCODING, Place(file, odd[0]), cause, _SAVE_AGAIN)
