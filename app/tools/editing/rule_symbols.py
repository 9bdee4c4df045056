"""Where a rule file mentions named things, its imports' among them."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from kosumi.app.tools.editing import symbols
from kosumi.app.tools.editing.kinds import ONTOLOGY, read_as
from kosumi.app.tools.editing.rule_file import RuleFile
from kosumi.app.tools.editing.symbols import Mention, Symbol, local_name
from kosumi.app.tools.editing.vocabulary import BUILTINS, PRIMITIVES
from kosumi.app.tools.editing.workspace import EditedProgram
from kosumi.base.errors import Place
from kosumi.kernel.inspect.rules import written_atoms
from kosumi.kernel.inspect.text import Paragraph, Variable, is_test_file, lexer, tokenize, tree

_IN_DOMAIN = ".in_domain"  # A test that a fuzzy system and each of its inputs have.


class Names:
    """What the names in one program stand for."""

    def __init__(self, program: EditedProgram) -> None:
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
        member = member if read_as(home) == ONTOLOGY else f".{member}".removesuffix(_IN_DOMAIN)[1:]
        if not member:
            return Symbol(symbols.ALIAS, home, alias)
        if read_as(home) != ONTOLOGY:
            return Symbol(symbols.FUZZY_VARIABLE, home, member)
        if relation := self.program.relations.get(name):
            home = Path(relation.place.file)
            member = local_name(getattr(relation.source, "iri", member))
        return Symbol(symbols.ENTITY, home, member)

    def mentions(self, file: RuleFile, paragraphs: Iterable[Paragraph]) -> Iterator[Mention]:
        for paragraph in paragraphs:
            parsed = [one for s in paragraph.statements for one in self._in_statement(s, file)]
            yield from parsed
            if paragraph.problems:
                yield from set(self._in_broken(file, paragraph)).difference(parsed)

    def _in_broken(self, file: RuleFile, paragraph: Paragraph) -> Iterator[Mention]:
        for token, following in itertools.pairwise(tokenize(paragraph.text, paragraph.line)):
            is_relation = token.text in self.program.relations or token.text not in BUILTINS
            if token.kind == lexer.NAME and following.text == "(" and is_relation:
                yield from self._relation(token.text, Place(file.file, token.line, token.column))

    def _in_statement(self, s: tree.Statement, file: RuleFile) -> Iterator[Mention]:
        match s:
            case tree.Clause():
                yield from self._in_clause(s, file)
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
                target = self.program.file_named(s)
                yield _quoted(Symbol(symbols.FILE, target, s.path), s.place)
                if isinstance(s, tree.Import) and (place := s.name_place):
                    yield _at(Symbol(symbols.ALIAS, target, s.name), place, len(s.name), True)
            case tree.Pragma() if s.key.startswith("magic-transform"):
                for name in (token for token in tokenize(s.value) if token.kind == lexer.NAME):
                    place = Place(file.file, s.place.line, s.place.column + name.column)
                    yield from self._relation(name.text, place)

    def _in_clause(self, clause: tree.Clause, file: RuleFile) -> Iterator[Mention]:
        start = clause.heads[0].place
        atoms = {id(atom) for atom in written_atoms(clause)}
        is_test = is_test_file(start.file) and clause.heads[0].name == "test"
        seen: set[str] = set()
        pending: list[tree.Term] = [*filter(None, [clause.body]), *reversed(clause.heads)]
        while pending:
            term = pending.pop()
            parts = tree.parts(term)
            if isinstance(term, Variable) and term.name not in ("_", "true", "false"):
                symbol = _variable(term.name, start)
                yield _at(symbol, term.place, len(term.name), defines=term.name not in seen)
                seen.add(term.name)
            elif isinstance(term, Variable | tree.Constant):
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
                    atoms.update(id(part) for part in parts if isinstance(part, tree.Call))
                if term.name == "as" and len(parts) == 2 and isinstance(parts[1], Variable):
                    yield self._named(symbols.TYPE, parts[1])
                    parts = parts[:1]
            pending += reversed(parts)
        yield from _in_sentence(clause, file, seen)

    def _atom(self, name: str, place: Place, arguments: tuple[tree.Term, ...]) -> Iterator[Mention]:
        yield from self._relation(name, place)
        symbol = self.of_relation(name)
        for i, term in enumerate(arguments):
            if isinstance(term, tree.Constant) and isinstance(term.value, str):
                if symbol.kind == symbols.FUZZY_VARIABLE and i == 1:
                    named = Symbol(symbols.FUZZY_TERM, symbol.home, term.value, symbol.name)
                    yield _quoted(named, term.place)
                elif symbol.kind == symbols.ENTITY:
                    yield _quoted(symbol._replace(name=local_name(term.value)), term.place)

    def _relation(self, name: str, place: Place) -> Iterator[Mention]:
        alias, symbol = self.alias_of(name), self.of_relation(name)
        skip = len(alias) + 1 if alias and symbol.kind != symbols.ALIAS else 0
        if alias and skip:
            yield _at(self.of_relation(alias), place, len(alias))
        length = len(name) - skip if symbol.kind == symbols.ENTITY else len(symbol.name)
        yield _at(symbol, place, length, skip=skip)

    def _named(self, kind: str, name: Variable, defines: bool = False) -> Mention:
        is_primitive = kind == symbols.TYPE and name.name in PRIMITIVES and not defines
        built_in = Symbol(symbols.BUILTIN, Path(), name.name)
        symbol = built_in if is_primitive else self.symbol(kind, name.name)
        return _at(symbol, name.place, len(name.name), defines)


def _variable(name: str, rule: Place) -> Symbol:
    return Symbol(symbols.VARIABLE, Path(rule.file), name, f"{rule.line}:{rule.column}")


def _in_sentence(clause: tree.Clause, file: RuleFile, variables: set[str]) -> Iterator[Mention]:
    start = clause.heads[0].place
    above = [c for c in file.comments_at(start.line) if c.line < start.line and clause.sentence]
    for comment in itertools.takewhile(lambda one: one.text.startswith("///"), reversed(above)):
        for found in lexer.PLACEHOLDER.finditer(comment.text):
            if found[1] in variables:
                place = Place(start.file, comment.line, comment.column + found.start(1))
                yield _at(_variable(found[1], start), place, len(found[1]))


def _at(symbol: Symbol, place: Place, length: int, defines: bool = False, skip: int = 0) -> Mention:
    start = place.column - 1 + skip
    return Mention(symbol, Path(place.file), place.line - 1, start, start + length, defines)


def _quoted(symbol: Symbol, place: Place) -> Mention:
    literal = next(tokenize(place.line_text[place.column - 1 :]))
    return _at(symbol, place, len(literal.text) - 2, skip=1)
