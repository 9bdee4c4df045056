"""The edits between two programs, and the relations that each can reach.

Comments, layout, the names of variables and the order of rules are not edits.
"""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from kosumi.app.tools.authoring.changes import Causes, Edit
from kosumi.app.tools.authoring.fingerprints import fingerprints, shape, signature
from kosumi.app.tools.authoring.fuzzy_edits import FuzzyEdits
from kosumi.app.tools.editing.kinds import ONTOLOGY, read_as
from kosumi.base.containers import by_first
from kosumi.base.errors import Place
from kosumi.kernel import Program
from kosumi.kernel.inspect import programs
from kosumi.kernel.inspect.programs import checked_of, limits_of
from kosumi.kernel.inspect.rules import Relation, Row, Rule, atoms, nested, show_fact
from kosumi.kernel.inspect.stages import read_program
from kosumi.kernel.inspect.text import lexer, tree

RULE, FACT, AXIOM, DECLARATION = "rule", "fact", "axiom", "declaration"
_LEAST_LIKENESS = 0.6
_MOST_PAIRS = 2_500  # Beyond this, edits are listed as removals and additions.


class Version:
    """One of the two programs. A relation's `key` is the same in both."""

    def __init__(self, program: Program) -> None:
        self.program, self.checked = program, checked_of(program)
        self._links = set(self.checked.links.values()) - self.checked.links.keys()
        used = [r for s in self.checked.strata for r in (*s.relations, *s.reads)]
        every = [*used, *self.checked.facts, *self._links, *self.checked.relations.values()]
        self.relations = {self.key(relation): relation for relation in every}
        self.signatures = {rule: signature(rule) for rule in self.checked.rules}
        stated = [(text, r.place) for r in self.checked.rules for text in _axioms_behind(r)]
        self.axioms = dict(sorted(stated, key=lambda pair: pair[0] == pair[1].line_text))

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return fingerprints(self.checked)

    def key(self, relation: Relation) -> str:
        return relation.name + " (links)" * (relation in self._links)

    def declared(self, relation: Relation) -> str:
        reads = [
            f", input({', '.join(f'{key}={value}' for key, value in sorted(d.options.items()))})"
            for d in self.checked.directives
            if d.kind == "input" and d.relation == relation.name
        ]
        return relation.name + shape(relation) + "".join(reads).replace("()", "")

    def text(self, rule: Rule) -> str:
        """In its author's words, with macros replaced, on one line with no comments."""
        written = self._written.get(rule.place, ())
        own = (text for name, text in written if f".{rule.relation.name}".endswith(f".{name}"))
        return " ".join(dict.fromkeys(own)) or rule.place.line_text.strip()

    @cached_property
    def _written(self) -> dict[Place, list[tuple[str, str]]]:
        """The name and the rule of each head, by its place."""
        _, passages = read_program(Path(programs.file_of(self.program)), limits_of(self.program))
        return by_first(
            (head.place, (head.name, lexer.one_line(passage.code)))
            for _, passage in passages
            for rule in passage.statements
            if isinstance(rule, tree.Clause | tree.Subsumption) and rule.body
            for head in rule.heads
        )


def is_axiom(place: Place) -> bool:
    return read_as(Path(place.file)) == ONTOLOGY


def _axioms_behind(rule: Rule) -> list[str]:
    """An importer may make one rule of several axioms, which its sentence then lists."""
    texts = [rule.place.line_text.strip(), *rule.sentence.split("; ")]
    return [*filter(None, texts)] if is_axiom(rule.place) else []


class _Unshared(NamedTuple):
    """A clause or an axiom that only one version has, with the rules or the row that it gave."""

    kind: str
    name: str
    text: str
    place: Place
    rules: tuple[Rule, ...] = ()
    facts: tuple[tuple[str, Row], ...] = ()


class Edits:
    """`rivals` has, for an edited rule, the rules that stand for it in the other version.

    `reads` has what the rules of each derived relation read, in either version.
    """

    def __init__(self, old: Version, new: Version) -> None:
        self._versions = old, new
        self.of_rule: dict[Rule, Causes] = {}
        self.of_fact: dict[tuple[str, Row], Edit] = {}
        self.of_declaration: dict[str, Edit] = {}
        self.of_import: dict[str, FuzzyEdits] = {}
        self.rivals: dict[Rule, tuple[Rule, ...]] = {}
        self.reads: dict[str, set[str]] = {}
        for version in self._versions:
            for rule in version.checked.rules:
                read = (version.key(atom.relation) for atom in atoms(rule.body))
                self.reads.setdefault(version.key(rule.relation), set()).update(read)
        self._direct: dict[str, set[Edit]] = {}
        self._compare_declarations()
        self._compare_imports()
        self._compare_clauses()
        self.all = sorted(set().union(*self._direct.values()))
        self._upstream = self._spread()

    def upstream(self, key: str) -> Causes:
        """The edits that could change the relation."""
        return self._upstream.get(key, frozenset())

    def _note(self, key: str, edits: Iterable[Edit]) -> None:
        self._direct.setdefault(key, set()).update(edits)

    def _compare_declarations(self) -> None:
        old, new = self._versions
        for name, after in new.checked.relations.items():
            before = old.checked.relations.get(name)
            texts = old.declared(before) if before else "", new.declared(after)
            if after.compute and before and before.compute:
                continue
            if texts[0] != texts[1] and (before or ", input" in texts[1]):
                self._add_declaration(Edit(after.place, DECLARATION, name, *texts))
        for name, before in old.checked.relations.items():
            if name not in new.relations and ", input" in (text := old.declared(before)):
                self._add_declaration(Edit(before.place, DECLARATION, name, text, ""))

    def _add_declaration(self, edit: Edit) -> None:
        self.of_declaration[edit.name] = edit
        self._note(edit.name, [edit])

    def _compare_imports(self) -> None:
        old, new = (programs.fuzzy_systems(version.program) for version in self._versions)
        before = {relation.name: system for relation, system in old.items()}
        for relation, system in new.items():
            if (name := relation.name) in before:
                edits = self.of_import[name] = FuzzyEdits(before[name], system)
                self._note(name, edits.all)
                for variable in system.model.variables if edits.all else ():
                    self._note(f"{name}.{variable.name}", edits.of_variable(variable.name))

    def _compare_clauses(self) -> None:
        old, new = self._versions
        before, after = _items(old, new), _items(new, old)
        shared = old.axioms.keys() & new.axioms.keys()
        kept = [(item, None) for item in before if item.text in shared]
        kept_now = [(None, item) for item in after if item.text in shared]
        edited = ([item for item in items if item.text not in shared] for items in (before, after))
        unedited = []
        for pair in (*_paired(*edited), *kept, *kept_now):
            items = [item for item in pair if item]
            texts = [item.text if item else "" for item in pair]
            for item, other in zip(pair, reversed(pair), strict=True):
                self.rivals |= dict.fromkeys(item.rules, other.rules) if item and other else {}
            edit = Edit(items[-1].place, items[-1].kind, items[-1].name, *texts)
            if texts[0] == texts[1] or items[-1].text in shared:
                unedited.append((pair, edit))
            else:
                self._add_items(pair, frozenset([edit]))
        # An axiom gives other rules when one that it shares an expression with is edited.
        axioms = frozenset(e for some in self._direct.values() for e in some if e.kind == AXIOM)
        for pair, edit in unedited:
            rules = [rule for item in pair if item for rule in item.rules]
            causes = axioms if edit.kind == AXIOM else self._behind(rules)
            self._add_items(pair, causes or frozenset([edit]))

    def _add_items(self, pair: Sequence[_Unshared | None], edits: Causes) -> None:
        for version, item in zip(self._versions, pair, strict=True):
            for rule in item.rules if item else ():
                self.of_rule[rule] = edits
                self._note(version.key(rule.relation), edits)
            for fact in item.facts if item else ():
                self.of_fact[fact] = min(edits)
                self._note(fact[0], edits)

    def _behind(self, rules: Sequence[Rule]) -> Causes:
        """The edits to types or inline relations that changed these rules but not their text."""
        places = {c.place for rule in rules for c in nested(rule.body)}
        inline = set().union(*(version.checked.inline for version in self._versions))
        edited = {rule: edits for rule, edits in self.of_rule.items() if rule.relation in inline}
        found = [e for rule, e in edited.items() if places & {c.place for c in nested(rule.body)}]
        names = {r.relation.name for r in rules}
        names |= {atom.relation.name for rule in rules for atom in atoms(rule.body)}
        retyped = {self.of_declaration[name] for name in names & self.of_declaration.keys()}
        return frozenset(retyped.union(*found) or set().union(*edited.values()))

    def _spread(self) -> dict[str, Causes]:
        readers = by_first((key, reader) for reader, keys in self.reads.items() for key in keys)
        reached = {key: frozenset(edits) for key, edits in self._direct.items() if edits}
        pending = list(reached)
        while pending:
            key = pending.pop()
            for later in readers.get(key, ()):
                if not reached[key] <= (have := reached.get(later, frozenset())):
                    reached[later] = have | reached[key]
                    pending.append(later)
        return reached


def _items(own: Version, other: Version) -> list[_Unshared]:
    items: dict[tuple[Place, str], _Unshared] = {}

    def item_at(place: Place, kind: str, name: str, text: str) -> tuple[Place, str]:
        kind, name = (AXIOM, "") if is_axiom(place) else (kind, name)
        items.setdefault((place, text), _Unshared(kind, name, text, place))
        return place, text

    known = set(other.signatures.values())
    for rule, meaning in own.signatures.items():
        if meaning not in known:
            axiom = min(_axioms_behind(rule), key=other.axioms.__contains__, default="")
            place, text = own.axioms.get(axiom, rule.place), axiom or own.text(rule)
            key = item_at(place, RULE, rule.relation.name, text)
            items[key] = items[key]._replace(rules=(*items[key].rules, rule))
    for relation, rows in own.checked.facts.items():
        name = own.key(relation)
        theirs = other.checked.facts.get(other.relations.get(name, relation), {})
        for row, clause in rows.items():
            if row not in theirs:
                place, text = clause.heads[0].place, f"{show_fact(relation.name, row)}."
                key = item_at(place, FACT, relation.name, text)
                items[key] = items[key]._replace(facts=(*items[key].facts, (name, row)))
    return list(items.values())


def _paired(
    before: list[_Unshared], after: list[_Unshared]
) -> Iterator[tuple[_Unshared | None, _Unshared | None]]:
    """Each removed item with the added one of its relation that is most like it."""
    removed, added = (by_first(((i.kind, i.name), i) for i in items) for items in (before, after))
    for key in removed | added:
        old, new = (dict(enumerate(side.get(key, ()))) for side in (removed, added))
        is_small = len(old) * len(new) <= _MOST_PAIRS
        pairs = [(_likeness(old[i], new[j]), -i, -j) for i in old for j in new if is_small]
        for likeness, i, j in sorted(pairs, reverse=True):
            if likeness >= _LEAST_LIKENESS and -i in old and -j in new:
                yield old.pop(-i), new.pop(-j)
        yield from ((item, None) for item in old.values())
        yield from ((None, item) for item in new.values())


def _likeness(a: _Unshared, b: _Unshared) -> float:
    return difflib.SequenceMatcher(None, a.text[:1000], b.text[:1000], autojunk=False).ratio()
