"""Where a rule file mentions named things, its imports' among them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from kosumi.app.tools.editing import symbols
from kosumi.app.tools.editing.checking import Program
from kosumi.app.tools.editing.kinds import ONTOLOGY, kind_of
from kosumi.app.tools.editing.pieces import NAME, STRING, Piece, RuleFile
from kosumi.app.tools.editing.symbols import Mention, Symbol, local_name
from kosumi.app.tools.editing.vocabulary import BUILTINS, PRIMITIVES
from kosumi.base.errors import Place
from kosumi.kernel.inspect.rules import written_atoms
from kosumi.kernel.inspect.text import (
    Call,
    Clause,
    Constant,
    Statement,
    Term,
    Variable,
    is_test_file,
    tree,
)

_LOOSE_NAME = re.compile(rf"{STRING}|//.*|({NAME})(\s*\()?")


class Names:
    """What the names in one program stand for."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.imports: dict[str, Path] = {}
        self.homes: dict[tuple[str, str], Path] = {}
        for file in program.files:
            path = Path(file.file)
            for s in file.statements:
                if isinstance(s, tree.Declaration):
                    for name in s.names:
                        self.homes.setdefault((symbols.RELATION, name.name), path)
                elif isinstance(s, tree.TypeDeclaration):
                    self.homes.setdefault((symbols.TYPE, s.name.name), path)
                elif isinstance(s, tree.FunctorDeclaration):
                    self.homes.setdefault((symbols.FUNCTOR, s.name.name), path)
                elif isinstance(s, tree.Import):
                    self.imports.setdefault(s.name, program.file_named(s))

    def symbol(self, kind: str, name: str) -> Symbol:
        return Symbol(kind, self.homes.get((kind, name), self.program.root), name)

    def alias_of(self, relation: str) -> str | None:
        if (symbols.RELATION, relation) in self.homes:
            return None
        return next((a for a in self.imports if f"{relation}.".startswith(f"{a}.")), None)

    def of_relation(self, name: str) -> Symbol:
        if (alias := self.alias_of(name)) is None:
            return self.symbol(symbols.RELATION, name)
        home, member = self.imports[alias], name[len(alias) + 1 :]
        if not member:
            return Symbol(symbols.ALIAS, home, alias)
        if kind_of(home) != ONTOLOGY:
            return Symbol(symbols.FUZZY_VARIABLE, home, member)
        if relation := self.program.relations.get(name):
            home, member = (
                Path(relation.place.file),
                local_name(getattr(relation.source, "iri", member)),
            )
        return Symbol(symbols.ENTITY, home, member)

    def mentions(self, file: RuleFile, pieces: Iterable[Piece]) -> Iterator[Mention]:
        for piece in pieces:
            parsed = [one for s in piece.statements for one in self._in_statement(s, piece, file)]
            yield from parsed
            if piece.problem:
                yield from set(self._in_broken(file, piece)).difference(parsed)

    def _in_broken(self, file: RuleFile, piece: Piece) -> Iterator[Mention]:
        for number, line in enumerate(piece.text.split("\n"), piece.line + 1):
            for found in _LOOSE_NAME.finditer(line):
                if found[2] and (found[1] in self.program.relations or found[1] not in BUILTINS):
                    yield from self._relation(found[1], Place(file.file, number, found.start() + 1))

    def _in_statement(self, s: Statement, piece: Piece, file: RuleFile) -> Iterator[Mention]:
        match s:
            case Clause():
                yield from self._in_clause(s, piece)
            case tree.Declaration():
                yield from (self._named(symbols.RELATION, name, True) for name in s.names)
                yield from (self._named(symbols.TYPE, type_) for _, type_ in s.columns)
            case tree.TypeDeclaration():
                yield self._named(symbols.TYPE, s.name, True)
                written = (member for member in s.members if member.place != s.name.place)
                yield from (self._named(symbols.TYPE, member) for member in written)
            case tree.FunctorDeclaration():
                yield self._named(symbols.FUNCTOR, s.name, True)
                yield from (self._named(symbols.TYPE, type_) for type_ in s.types)
            case tree.Directive():
                yield from self._relation(s.relation, s.place)
            case tree.Include() | tree.Import():
                yield from self._in_link(s, file)
            case tree.Pragma() if s.key.startswith("magic-transform"):
                yield from self._in_pragma(s, piece, file)

    def _in_link(self, s: tree.Include | tree.Import, file: RuleFile) -> Iterator[Mention]:
        target = self.program.file_named(s)
        yield _quoted(Symbol(symbols.FILE, target, s.path), s.place)
        if isinstance(s, tree.Import):
            rest = "\n".join(file.text.split("\n")[s.place.line - 1 :])
            words = re.compile(rf"{STRING}|//.*|/\*[\s\S]*?\*/|({NAME})")
            names = (found for found in words.finditer(rest, s.place.column - 1) if found[1])
            offset = next(names) and next(names).start()
            line = s.place.line + rest.count("\n", 0, offset)
            place = Place(file.file, line, offset - rest.rfind("\n", 0, offset))
            yield _at(Symbol(symbols.ALIAS, target, s.name), place, len(s.name), True)

    def _in_pragma(self, s: tree.Pragma, piece: Piece, file: RuleFile) -> Iterator[Mention]:
        for number, line in enumerate(piece.text.split("\n"), piece.line + 1):
            if (at := line.find(f'"{s.value}"')) >= 0:
                for name in re.finditer(NAME, s.value):
                    yield from self._relation(
                        name[0], Place(file.file, number, at + 2 + name.start())
                    )

    def _in_clause(self, clause: Clause, piece: Piece) -> Iterator[Mention]:
        start = clause.heads[0].place
        atoms = {id(atom) for atom in written_atoms(clause)}
        is_test = is_test_file(start.file) and clause.heads[0].name == "test"
        seen: set[str] = set()
        pending: list[Term] = [*filter(None, [clause.body]), *reversed(clause.heads)]
        while pending:
            term = pending.pop()
            parts = tree.parts(term)
            if isinstance(term, Variable) and term.name not in ("_", "true", "false"):
                yield _at(
                    _variable(term.name, start), term.place, len(term.name), term.name not in seen
                )
                seen.add(term.name)
            elif isinstance(term, Variable | Constant):
                continue
            elif id(term) in atoms and not (is_test and term.name in ("test", "given")):
                yield from self._atom(term.name, term.place, parts)
            elif term.name.startswith("@"):
                symbol = self.symbol(symbols.FUNCTOR, term.name[1:])
                yield _at(symbol, term.place, len(symbol.name), skip=1)
            elif term.name in self.program.relations.keys() & {"match", "contains"}:
                yield from self._relation(term.name, term.place)
            elif term.name in BUILTINS:
                yield _at(Symbol(symbols.BUILTIN, Path(), term.name), term.place, len(term.name))
                if term.name == "given":
                    atoms.update(id(part) for part in parts if isinstance(part, Call))
                if term.name == "as" and len(parts) == 2 and isinstance(parts[1], Variable):
                    yield self._named(symbols.TYPE, parts[1])
                    parts = parts[:1]
            pending += reversed(parts)
        yield from _in_sentence(clause, piece, seen)

    def _atom(self, name: str, place: Place, arguments: tuple[Term, ...]) -> Iterator[Mention]:
        yield from self._relation(name, place)
        symbol = self.of_relation(name)
        for i, term in enumerate(arguments):
            if isinstance(term, Constant) and isinstance(term.value, str):
                if symbol.kind == symbols.FUZZY_VARIABLE and i == 1:
                    named = Symbol(symbols.FUZZY_TERM, symbol.home, term.value, symbol.name)
                    yield _quoted(named, term.place)
                elif symbol.kind == symbols.ENTITY:
                    yield _quoted(symbol._replace(name=local_name(term.value)), term.place)

    def _relation(self, name: str, place: Place) -> Iterator[Mention]:
        alias, skip = self.alias_of(name), 0
        if alias and alias != name:
            yield _at(self.of_relation(alias), place, len(alias))
            skip = len(alias) + 1
        yield _at(self.of_relation(name), place, len(name) - skip, skip=skip)

    def _named(self, kind: str, name: Variable, defines: bool = False) -> Mention:
        is_primitive = kind == symbols.TYPE and name.name in PRIMITIVES and not defines
        built_in = Symbol(symbols.BUILTIN, Path(), name.name)
        symbol = built_in if is_primitive else self.symbol(kind, name.name)
        return _at(symbol, name.place, len(name.name), defines)


def _variable(name: str, rule: Place) -> Symbol:
    return Symbol(symbols.VARIABLE, Path(rule.file), name, f"{rule.line}:{rule.column}")


def _in_sentence(clause: Clause, piece: Piece, variables: set[str]) -> Iterator[Mention]:
    start = clause.heads[0].place
    above = piece.text.split("\n")[: start.line - 1 - piece.line] if clause.sentence else []
    while above and above[-1].lstrip().startswith("///"):
        number = piece.line + len(above)
        for found in re.finditer(r"\{([\w?]+)[:}]", above.pop()):
            if found[1] in variables:
                place = Place(start.file, number, found.start(1) + 1)
                yield _at(_variable(found[1], start), place, len(found[1]))


def _at(symbol: Symbol, place: Place, length: int, defines: bool = False, skip: int = 0) -> Mention:
    start = place.column - 1 + skip
    return Mention(symbol, Path(place.file), place.line - 1, start, start + length, defines)


def _quoted(symbol: Symbol, place: Place) -> Mention:
    literal = re.compile(STRING).match(place.line_text, place.column - 1)
    return _at(symbol, place, len(literal[0]) - 2 if literal else 0, skip=1)
