"""A rule file and all that it includes, as pieces of text that can be written out as one file."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kosumi.base.containers import by_first
from kosumi.base.limits import Limits
from kosumi.kernel.inspect.rules import Condition, Rule, show_value
from kosumi.kernel.inspect.stages import read_program
from kosumi.kernel.inspect.text import Passage, Statement, Token, lexer, provenance, renaming, tree


@dataclass(frozen=True, eq=False)
class SourcePiece:
    """One statement, with the comments before it and beside it. Some are comments alone.

    `before` has a comment in each item, or "" for a blank line. `tokens` are those of `text`, as
    it was read. In a component, `statement` is the start of that, and `inner` the piece's own. An
    `.init` `needs` the relations that the program's instances name.
    """

    file: Path
    statement: Statement | None
    before: Sequence[str]
    tokens: Sequence[Token] = ()
    text: str = ""
    beside: str = ""
    inner: Statement | None = None
    needs: frozenset[str] = frozenset()

    def __str__(self) -> str:
        lines = [*self.before, self.text + self.beside] if self.text else self.before
        return "".join(f"{line}\n" for line in lines)

    @property
    def heads(self) -> list[tree.Call]:
        return list(self.statement.heads) if isinstance(self.statement, tree.Clause) else []

    @property
    def code(self) -> list[Token]:
        return [token for token in self.tokens if token.kind != lexer.COMMENT]


def read_pieces(path: Path, limits: Limits) -> list[SourcePiece]:
    """With includes and macros put in. The file must have been loaded, and so have no errors."""
    statements, passages = read_program(path, limits)
    pieces: list[SourcePiece] = []
    opened: list[Statement] = []
    written = {id(statement) for _, passage in passages for statement in passage.statements}
    copies = (statement for statement in statements if id(statement) not in written)
    of_instances = frozenset(name for one in copies for name in renaming.relations_named(one))
    files = set()
    for file, passage in passages:
        own = _pieces(file, passage, is_first=file not in files)
        files.add(file)
        opened += (one for one in passage.statements if isinstance(one, tree.ComponentStart))
        for piece in own:
            if opened and piece.statement:
                piece = replace(piece, statement=opened[0], inner=piece.statement)
            elif isinstance(piece.statement, tree.Instantiation):
                piece = replace(piece, needs=of_instances)
            pieces.append(piece)
        if any(isinstance(one, tree.ComponentEnd) for one in passage.statements):
            opened.pop()
    return pieces


def _pieces(file: Path, passage: Passage, is_first: bool) -> Iterator[SourcePiece]:
    tokens = [*_preprocessed(passage.tokens)]
    at = [i for i, token in enumerate(tokens) if token.kind not in (lexer.COMMENT, lexer.END)]
    start, end = (at[0], at[-1] + 1) if at else (len(tokens), len(tokens))
    before: list[str] = [""] * is_first  # A blank line parts the files.
    for token in tokens[: start + 1]:
        before += [""] * (token.space.count("\n") > 1)
        if token.kind == lexer.COMMENT and before and before[-1] and not token.starts_line:
            before[-1] += f" {token.text}"
        elif token.kind == lexer.COMMENT:
            before.append(token.text)
    own, beside = tokens[start:end], _as_written(tokens[end:])
    match passage.statements:
        # A `.plan` is left out: a reordering would change what its numbers name.
        case [] | [tree.Include() | tree.Once() | tree.QueryPlan()]:
            yield SourcePiece(file, None, before)
        case [statement]:
            yield SourcePiece(file, statement, before, own, _as_written(own).lstrip(), beside)
        case directives:  # As from `.input a, b`. Each may be kept or left out.
            options = _as_written([*itertools.dropwhile(lambda t: t.text != "(", own)])
            for one in (d for d in directives if isinstance(d, tree.Directive | tree.SizeLimit)):
                name = one.relation if isinstance(one, tree.Directive) else one.relation.name
                text = f"{passage.code[0].text} {name}{options}"
                yield SourcePiece(file, one, before, own, text, beside)
                before, own, beside = [], [], ""


def _preprocessed(tokens: Sequence[Token]) -> Iterator[Token]:
    """Without the preprocessor's lines, what those leave out, and the calls of macros."""
    space = ""
    for token in tokens:
        space = max(token.space, space, key=lambda one: (one.count("\n"), len(one)))
        if not lexer.is_of_preprocessor(token):
            yield token._replace(space=space)
            space = ""


def moved(piece: SourcePiece, out: Path) -> SourcePiece:
    """The piece as it must read in the file `out`."""
    statement = piece.inner or piece.statement
    if isinstance(statement, tree.Import):
        path = provenance.relative(piece.file.parent / statement.path, out)
        return replace(piece, text=f".import {show_value(path)} as {statement.name}")
    if isinstance(statement, tree.Pragma) and statement.key == provenance.PRAGMA:
        return replace(piece, text=pragma(*provenance.recorded(statement.value, piece.file), out))
    return piece


def pragma(theory: Path, hash_: str, out: Path) -> str:
    return f'.pragma "{provenance.PRAGMA}" {show_value(provenance.record(theory, hash_, out))}'


def declared(piece: SourcePiece, qualifiers: Mapping[str, Iterable[str]]) -> SourcePiece:
    """A declaration of just these relations, each with its qualifiers."""
    statement = piece.statement
    assert isinstance(statement, tree.Declaration)
    columns = ", ".join(
        f"{name}: {type_.name}{'<>' * (i in statement.lattice_columns)}"
        for i, (name, type_) in enumerate(statement.columns)
    )
    shape = f" = debug_delta({statement.delta_of.name})" if statement.delta_of else f"({columns})"
    keys = ", ".join(f"({', '.join(c.name for c in key)})" for key in statement.choice_domains)
    choice = f" choice-domain {keys}" * bool(keys)
    alike = by_first((tuple(dict.fromkeys(own)), name) for name, own in qualifiers.items())
    if alike == {statement.qualifiers: [name.name for name in statement.names]}:
        return piece
    lines = [
        f".decl {', '.join(some)}{shape} {' '.join(own)}{choice}" for own, some in alike.items()
    ]
    return replace(piece, text="\n".join(line.rstrip() for line in lines))


def reordered(piece: SourcePiece, orders: Sequence[Sequence[Condition]]) -> SourcePiece:
    """A rule with its written conditions in the order that its normal forms have them.

    A choice in brackets moves as one condition. Comments among the conditions go above the rule.
    """
    written = _alternatives(piece)
    wanted = [_in_order(piece, alternative, orders) for alternative in written]
    if wanted == written:
        return piece
    body = "; ".join(", ".join(map(lexer.one_line, some)) for some in wanted)
    text = f"{lexer.one_line(split(piece.code, ':-')[0])} :- {body}."
    remarks = [token.text for token in piece.tokens if token.kind == lexer.COMMENT]
    notes = [f"//{one.lstrip('/')}" if one.startswith("//") else one for one in remarks]
    sentence = [*itertools.takewhile(lambda one: one.startswith("///"), reversed(piece.before))]
    at = len(piece.before) - len(sentence)
    return replace(piece, before=[*piece.before[:at], *notes, *piece.before[at:]], text=text)


def as_reordered(piece: SourcePiece, orders: Sequence[Sequence[Condition]], rule: Rule) -> Rule:
    """One normal form of the piece, as it will be read from the `reordered` piece."""
    conjuncts = [c for one in _alternatives(piece) for c in _in_order(piece, one, orders)]
    ranks, rank = {}, len(conjuncts)
    for c in reversed(rule.body):  # What an inline atom brings in comes just before its ties.
        found = (i for i, tokens in enumerate(conjuncts) if _lies_in(c, piece, tokens))
        ranks[c] = rank = next(found, rank)
    return replace(rule, body=tuple(sorted(rule.body, key=ranks.__getitem__)))


def _alternatives(piece: SourcePiece) -> list[list[Sequence[Token]]]:
    _, *body = split(piece.code[:-1], ":-")
    return [split(one, ",") for one in split(body[0], ";")] if body else []


def _lies_in(c: Condition, piece: SourcePiece, tokens: Sequence[Token]) -> bool:
    first, last, place = tokens[0], tokens[-1], (c.place.line, c.place.column)
    is_within = (first.line, first.column) <= place <= (last.line, last.column)
    return is_within and Path(c.place.file) == piece.file


def _in_order(
    piece: SourcePiece, conjuncts: list[Sequence[Token]], orders: Sequence[Sequence[Condition]]
) -> list[Sequence[Token]]:
    """A written condition may be several in normal form, and runs where the last of them does."""

    def positions(order: Sequence[Condition]) -> list[int]:
        backwards = list(enumerate(order))[::-1]
        return [next((i for i, c in backwards if _lies_in(c, piece, one)), -1) for one in conjuncts]

    unmoved = [0] * len(conjuncts)
    at = min(map(positions, orders), key=lambda found: found.count(-1), default=unmoved)
    return [conjuncts[i] for i in sorted(range(len(conjuncts)), key=at.__getitem__)]


def split(tokens: Sequence[Token], separator: str) -> list[Sequence[Token]]:
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if token.text == separator and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return [*parts]


def _as_written(tokens: Sequence[Token]) -> str:
    return "".join(token.space + token.text for token in tokens)
