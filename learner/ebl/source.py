"""A rule file and all that it includes, as pieces of text that can be written out as one file."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lark import Token

from kosumi.base.files import read_text
from kosumi.base.limits import Limits
from kosumi.kernel.inspect.rules import Condition, Rule, show_value
from kosumi.kernel.inspect.text import (
    Clause,
    Declaration,
    Statement,
    parse,
    provenance,
    statement_tokens,
    tree,
)

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)


@dataclass(frozen=True, eq=False)
class Piece:
    """One statement, with the comments before it and beside it. Some are comments alone."""

    file: Path
    statement: Statement | None
    tokens: Sequence[Token]
    before: str
    text: str
    beside: str = ""

    def __str__(self) -> str:
        return self.before + self.text + self.beside

    @property
    def heads(self) -> list[tree.Call]:
        return list(self.statement.heads) if isinstance(self.statement, Clause) else []


def read_pieces(path: Path, limits: Limits, seen: set[Path] | None = None) -> list[Piece]:
    """Of a file that has been loaded, and so has no errors."""
    seen = set() if seen is None else seen
    if path.resolve() in seen:
        return []
    seen.add(path.resolve())
    text, end = read_text(path, limits), 0
    statements, pieces = iter(parse(text, str(path))), []
    for tokens in statement_tokens(text, str(path)):
        start, stop = tokens[0].start_pos or 0, tokens[-1].end_pos or 0
        beside = re.compile(r"([ \t]*//[^\n]*)?").match(text, stop)
        assert beside
        before, end = text[end:start] if end else "\n\n" + text[:start], beside.end()
        if tokens[0].type == "PLAN":  # Its numbers would name other conditions after a reordering.
            pieces.append(Piece(path, None, (), before.rstrip(), ""))
            continue
        statement = next(statements)
        if tokens[0].type == "IO":  # The parser gives a directive for each name.
            names = len(_split(tokens[1:], ","))
            for one in (statement, *(next(statements) for _ in range(names - 1))):
                assert isinstance(one, tree.Directive)
                options = next((t.start_pos for t in tokens if t == "("), stop)
                own = f"{tokens[0]} {one.relation}{text[options:stop]}"
                pieces.append(Piece(path, one, (), before, own, beside[0] * (one is statement)))
                before = "\n"
        elif isinstance(statement, tree.Include):
            pieces.append(Piece(path, None, (), before.rstrip(), ""))
            pieces += read_pieces(path.parent / statement.path, limits, seen)
        else:
            pieces.append(Piece(path, statement, tokens, before, text[start:stop], beside[0]))
    return [*pieces, Piece(path, None, (), text[end:].rstrip() + "\n", "")]


def moved(piece: Piece, out: Path) -> Piece:
    """The piece as it must read in the file `out`."""
    statement = piece.statement
    if isinstance(statement, tree.Import):
        path = provenance.relative(piece.file.parent / statement.path, out)
        return replace(piece, text=f".import {show_value(path)} as {statement.name}")
    if isinstance(statement, tree.Pragma) and statement.key == provenance.PRAGMA:
        return replace(piece, text=pragma(*provenance.recorded(statement.value, piece.file), out))
    return piece


def pragma(theory: Path, hash_: str, out: Path) -> str:
    return f'.pragma "{provenance.PRAGMA}" {show_value(provenance.record(theory, hash_, out))}'


def declared(piece: Piece, qualifiers: Mapping[str, Iterable[str]]) -> Piece:
    """A declaration of just these relations, each with its qualifiers."""
    statement = piece.statement
    assert isinstance(statement, Declaration)
    columns = ", ".join(f"{name}: {type_.name}" for name, type_ in statement.columns)
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, own in qualifiers.items():
        alike.setdefault(tuple(dict.fromkeys(own)), []).append(name)
    if alike == {statement.qualifiers: [name.name for name in statement.names]}:
        return piece
    lines = [f".decl {', '.join(some)}({columns}) {' '.join(own)}" for own, some in alike.items()]
    return replace(piece, text="\n".join(line.rstrip() for line in lines))


def reordered(piece: Piece, orders: Sequence[Sequence[Condition]]) -> Piece:
    """A rule with its written conditions in the order that its normal forms have them.

    A choice in brackets moves as one condition. Comments among the conditions go above the rule.
    """
    written = _alternatives(piece)
    wanted = [_in_order(piece, alternative, orders) for alternative in written]
    if wanted == written:
        return piece
    body = "; ".join(", ".join(_text(piece, one) for one in some) for some in wanted)
    text = f"{_text(piece, piece.tokens[: piece.tokens.index(':-')])} :- {body}."
    comments = [c for gap in _gaps(piece, piece.tokens) for c in _COMMENT.findall(gap)]
    sentence = re.search(r"(?m)(^[ \t]*///.*\n)*[ \t]*\Z", piece.before)
    assert sentence
    notes = "".join(re.sub("^///+", "//", comment) + "\n" for comment in comments)
    return replace(piece, before=piece.before[: sentence.start()] + notes + sentence[0], text=text)


def as_reordered(piece: Piece, orders: Sequence[Sequence[Condition]], rule: Rule) -> Rule:
    """One normal form of the piece, as it will be read from the `reordered` piece."""
    conjuncts = [c for one in _alternatives(piece) for c in _in_order(piece, one, orders)]
    ranks, rank = {}, len(conjuncts)
    for c in reversed(rule.body):  # What an inline atom brings in comes just before its ties.
        found = (i for i, tokens in enumerate(conjuncts) if _lies_in(c, piece, tokens))
        ranks[c] = rank = next(found, rank)
    return replace(rule, body=tuple(sorted(rule.body, key=ranks.__getitem__)))


def _alternatives(piece: Piece) -> list[list[Sequence[Token]]]:
    if ":-" not in piece.tokens:
        return []
    return [
        _split(one, ",") for one in _split(piece.tokens[piece.tokens.index(":-") + 1 : -1], ";")
    ]


def _lies_in(c: Condition, piece: Piece, tokens: Sequence[Token]) -> bool:
    first, last, place = tokens[0], tokens[-1], (c.place.line, c.place.column)
    is_within = (first.line, first.column) <= place <= (last.line, last.column)
    return is_within and Path(c.place.file) == piece.file


def _in_order(
    piece: Piece, conjuncts: list[Sequence[Token]], orders: Sequence[Sequence[Condition]]
) -> list[Sequence[Token]]:
    """A written condition may be several in normal form, and runs where the last of them does."""

    def positions(order: Sequence[Condition]) -> list[int]:
        backwards = list(enumerate(order))[::-1]
        return [next((i for i, c in backwards if _lies_in(c, piece, one)), -1) for one in conjuncts]

    at = min(
        map(positions, orders), key=lambda found: found.count(-1), default=[0] * len(conjuncts)
    )
    return [conjuncts[i] for i in sorted(range(len(conjuncts)), key=at.__getitem__)]


def _split(tokens: Sequence[Token], separator: str) -> list[Sequence[Token]]:
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token in ("(", "{")) - (token in (")", "}"))
        if token == separator and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return [*parts]


def _gaps(piece: Piece, tokens: Sequence[Token]) -> Iterator[str]:
    offset = piece.tokens[0].start_pos or 0
    for one, following in itertools.pairwise(tokens):
        yield piece.text[(one.end_pos or 0) - offset : (following.start_pos or 0) - offset]


def _text(piece: Piece, tokens: Sequence[Token]) -> str:
    gaps = ["", *_gaps(piece, tokens)]
    return "".join(" " * bool(gap) + token for gap, token in zip(gaps, tokens, strict=True))
