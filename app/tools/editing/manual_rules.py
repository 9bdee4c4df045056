"""A program's relations as a ruleset's page shows them, with each name in a rule a link."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kosumi.app.tools.editing import symbols
from kosumi.app.tools.editing.hover import words_of
from kosumi.app.tools.editing.rule_file import RuleFile
from kosumi.app.tools.editing.rule_symbols import Names
from kosumi.app.tools.editing.symbols import Symbol
from kosumi.app.tools.editing.vocabulary import columns_of
from kosumi.kernel.inspect.rules import Aggregate, atoms, written_atoms
from kosumi.kernel.inspect.text import lexer, tree

_STYLES = {lexer.STRING: "string", lexer.NUMERAL: "number", lexer.COMMENT: "remark"}
_LINKED = (symbols.RELATION, symbols.ALIAS, symbols.FUZZY_VARIABLE, symbols.ENTITY)

# Some text of a rule, its style, and the anchor that it links to.
Span = tuple[str, str, str]


@dataclass(frozen=True)
class ShownRule:
    comment: str
    sentence: list[str]  # Text and variables in turn.
    spans: list[Span]
    place: str


@dataclass
class Card:
    """A node of the graph: a declared relation, or something imported that a rule uses."""

    name: str
    anchor: str
    kind: str
    file: Path | None = None
    columns: list[str] = field(default_factory=list)
    comment: str = ""
    tags: list[str] = field(default_factory=list)
    rules: list[ShownRule] = field(default_factory=list)
    facts: list[ShownRule] = field(default_factory=list)
    reads: dict[str, str] = field(default_factory=dict)  # Each card's anchor, and how.
    readers: set[str] = field(default_factory=set)


class Catalogue:
    """`cards` are by anchor. Paths are shown from `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cards: dict[str, Card] = {}
        self._clauses_seen: set[object] = set()

    def shown(self, path: Path) -> str:
        """One that lies far away, as the shipped ontology does, goes by its name alone."""
        relative = Path(os.path.relpath(path, self.folder)).as_posix()
        return path.name if relative.startswith("../../") else relative

    def anchor(self, path: Path, name: str = "") -> str:
        text = f"{self.shown(path)}:{name}" if name else self.shown(path)
        return re.sub(r"[^\w.:/-]", lambda found: f"~{ord(found[0]):x}~", text)

    def add(self, names: Names) -> None:
        program = names.program
        for file in program.files:
            for s in (s for s in file.statements if isinstance(s, tree.Declaration)):
                for name in s.names:
                    card = self._card(names, name.name)
                    card.file, card.tags = Path(file.file), [*s.qualifiers]
                    card.columns = columns_of(program.relations[name.name])
                    card.comment = words_of(file.comments_at(name.place.line))
        for io in (s for s in program.statements() if isinstance(s, tree.Directive)):
            card = self._card(names, io.relation)
            card.tags = sorted({*card.tags, io.kind})
        for file in program.files:
            for clause, written in self._clauses(names, file):
                for anchor in {self._card(names, head.name).anchor for head in clause.heads}:
                    card = self.cards[anchor]
                    (card.rules if clause.body else card.facts).append(written)
                    self._link(names, card, clause)

    def _card(self, names: Names, relation: str) -> Card:
        symbol = names.of_relation(relation)
        anchor = self._anchor_of(symbol)
        return self.cards.setdefault(anchor, Card(relation, anchor, symbol.kind))

    def _anchor_of(self, symbol: Symbol) -> str:
        return self.anchor(symbol.home, "" if symbol.kind == symbols.ALIAS else symbol.name)

    def _link(self, names: Names, card: Card, clause: tree.Clause) -> None:
        ways: dict[str, str] = {}
        for condition in (c for rule in names.program.rules_of(clause) for c in rule.body):
            for atom in atoms([condition]):
                if atom.negated or isinstance(condition, Aggregate):
                    ways[atom.relation.name] = "negated" if atom.negated else "aggregated"
        for call in sorted(written_atoms(clause)[len(clause.heads) :], key=lambda a: a.place):
            read = self._card(names, call.name)
            card.reads[read.anchor] = ways.get(call.name) or card.reads.get(read.anchor, "")
            read.readers.add(card.anchor)

    def _clauses(self, names: Names, file: RuleFile) -> Iterator[tuple[tree.Clause, ShownRule]]:
        named = {(m.line + 1, m.end + 1): m.symbol for m in names.mentions(file, file.paragraphs)}
        for passage in (one for paragraph in file.paragraphs for one in paragraph.passages):
            clause = next((s for s in passage.statements if isinstance(s, tree.Clause)), None)
            if clause is None or (place := clause.heads[0].place) in self._clauses_seen:
                continue
            self._clauses_seen.add(place)
            tokens, code, spans = passage.tokens, passage.code, []
            for token in tokens[tokens.index(code[0]) : tokens.index(code[-1]) + 1]:
                symbol = named.get((token.line, token.column + len(token.text)))
                style = "builtin" if symbol and symbol.kind == symbols.BUILTIN else ""
                anchor = self._anchor_of(symbol) if symbol and symbol.kind in _LINKED else ""
                spans.append((token.space, "", ""))
                spans.append((token.text, _STYLES.get(token.kind, style), anchor))
            is_first = not place.line_text[: place.column - 1].strip()
            comments = (c for c in file.comments_at(place.line) if not c.text.startswith("///"))
            sentence = lexer.PLACEHOLDER.split(clause.sentence)
            del sentence[2::3]  # The formats.
            where = f"{self.shown(Path(file.file))}:{place.line}"
            yield clause, ShownRule(words_of(comments) * is_first, sentence, spans[1:], where)
