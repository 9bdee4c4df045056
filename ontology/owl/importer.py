"""`.import "x.ttl" as name`: a relation for each class and property, and rules from the axioms."""

import re
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.containers import by_first, reachable
from kosumi.base.errors import Diagnostic, Place
from kosumi.base.limits import Limits
from kosumi.kernel.inspect.rules import UNNAMED, Imported, Relation, Row, show_value
from kosumi.kernel.inspect.text import tree
from kosumi.ontology.owl import profile
from kosumi.ontology.owl.classifying import inferred_steps
from kosumi.ontology.owl.entities import CLASS, OBJECT, Entities, Entity
from kosumi.ontology.owl.names import short_name
from kosumi.ontology.owl.reading import read_named
from kosumi.ontology.owl.rules.columns import Columns, column_type
from kosumi.ontology.owl.rules.graded import FULLY, add_degrees, graded, is_graded
from kosumi.ontology.owl.rules.horn import Goal, Horn, upstream
from kosumi.ontology.owl.rules.specialise import (
    CONTRADICTION,
    EQUATED,
    SAME,
    Key,
    Specialised,
    key_term,
)
from kosumi.ontology.owl.terms import SAME_AS, THING, is_literal
from kosumi.ontology.owl.values import DEGREE, Value, term_of

_ON_DEMAND = ("type", THING)  # It reads nearly all the others.
_LACKS_A_VERB = re.compile(r"(\w*[^\Ws] )+(of|in|to|by|with|from|at|on)")  # As "part of" does.
_DEGREE = ".degree"
_GROUP, _TOGETHER = ("group", SAME_AS), ("together", SAME_AS)
# The relations that only rules use: what a proof calls each, and its number of columns.
_HELPERS = {"apart": ("different", 1), "among": ("among disjoint classes", 2)}
_HELPERS |= {"equated": ("same", 2), "group": ("stated group", 2), "together": ("stated same", 2)}


def import_ontology(path: Path, statement: tree.Import, limits: Limits) -> Imported:
    """The result's `source` is an `OntologyImport`."""
    files = [(path, statement.place if statement.name else None)]
    files += [(Path(one.place.file).parent / one.path, one.place) for one in statement.others]
    return OntologyImport(Entities(read_named(files, limits)), statement, limits).imported


class OntologyImport:
    """`relations` has, for each key, its relation and the datatypes of its columns."""

    def __init__(self, entities: Entities, statement: tree.Import, limits: Limits) -> None:
        self._entities, self._prefix = entities, f"{statement.name}.".removeprefix(".")
        steps = inferred_steps(entities, limits, is_open=True)
        specialised = self.specialised = Specialised(entities, limits, steps)
        names = (
            name.removeprefix(self._prefix).removesuffix(_DEGREE) for name in statement.degrees
        )
        add_degrees(specialised, [key for name in names for key in entities.meanings.get(name, ())])
        self.columns = Columns(entities.symbol)
        self.relations: dict[Key, tuple[Relation, tuple[str, ...]]] = {}
        self.imported = Imported(files=entities.graph.files + entities.degrees.files, source=self)
        rules = [*specialised.rules, *self._rules_for_given_rows()]
        used = [goal.relation for rule in rules for goal in (rule.head, *rule.stored)]
        self._taken: set[str] = set()
        for key in {**specialised.named, **specialised.facts, **dict.fromkeys(used)}:
            self._declare(key)
        for horn in rules:
            if rule := self.columns.rule(horn, self.relations, *specialised.source(horn)):
                self.imported.rules.append(rule)
        self.imported.constraint = self.relations[CONTRADICTION][0]
        if not self._add_facts().isdisjoint(upstream(specialised.rules, [CONTRADICTION])):
            self._add_contradictions(limits)
        self._add_stated_groups()
        self._add_names()
        self.imported.warnings += [*specialised.warnings, *profile.remarks(entities)]

    def _rules_for_given_rows(self) -> Iterator[Horn]:
        """A program may give or conclude `sameAs`, or the degree 1, and the axioms must see that.

        Facts pass between equals along `equated`. Pairs that are stated to be the same, however
        indirectly, are kept out of it, or the work would be cubic in their number.
        """
        x_y = ("?x", "?y")
        if SAME in self.specialised.named:
            groups = (Goal(_GROUP, ("?x", "?group")), Goal(_GROUP, ("?y", "?group")))
            yield Horn(Goal(_TOGETHER, x_y), groups, ())
            yield Horn(Goal(EQUATED, x_y), (Goal(SAME, x_y), Goal(_TOGETHER, x_y, True)), ())
        for key in filter(is_graded, self.specialised.named):
            things = x_y[: 1 + (key[0] == "triple")]
            body = (Goal(key, (*things, "?degree")), Goal(FULLY, ("?degree",)))
            yield Horn(Goal(key[:-1], things), body, ())

    def _add_stated_groups(self) -> None:
        pairs = [
            row for row in self.specialised.facts.get(EQUATED, ()) if Value not in map(type, row)
        ]
        equals = by_first([(x, y) for x, y in pairs] + [(y, x) for x, y in pairs])
        grouped: set[str] = set()
        for first in (one for one in equals if one not in grouped):
            grouped |= (group := reachable([first], equals.__getitem__))
            relation = self.relations[_GROUP][0]
            for member in sorted(group):
                self._add_fact(relation, [self._entities.symbol(member), first], relation.place)

    def _declare(self, key: Key) -> None:
        entities, term, entity = self._entities, key_term(key), None
        words, width = _HELPERS.get(key[0], ("", 1 if key[0] == "type" else 2))
        if key in self.specialised.named:
            kind = CLASS if key[0] == "type" else OBJECT if key == SAME else entities.kind(term)
            name = (entity := entities.entity(term, kind)).name + _DEGREE * is_graded(key)
        else:
            name = f"({words or entities.axioms.writer.text(term)})" + _DEGREE * is_graded(key)
            name += f" {term}" * (name in self._taken)
        self._taken.add(name)
        datatypes = ("", entities.datatype(term) if key[0] == "triple" else "")[:width]
        columns = ("member",) if width == 1 else ("subject", "value" if datatypes[1] else "object")
        types = tuple(map(column_type, datatypes))
        degree = (tree.DEGREE,) * is_graded(key)
        qualifier = UNNAMED if not entity else "magic" if key == _ON_DEMAND else "no_magic"
        relation = Relation(
            self._prefix + name,
            columns + degree,
            types + (tree.FLOAT,) * len(degree),
            entity.place if entity else Place(entities.graph.files[0]),
            graded=is_graded(key),
            source=entity,
            declared_types=types + degree,
            qualifiers=frozenset([qualifier]),
        )
        self.relations[key] = relation, datatypes + (DEGREE,) * len(degree)
        self.imported.relations.append(relation)

    def _add_names(self) -> None:
        """The other names of relations and of individuals."""
        entities, imported = self._entities, self.imported
        for name, meant in entities.meanings.items():
            keys = [SAME if key == ("triple", SAME_AS) else key for key in meant]
            for suffix, some in (("", keys), (_DEGREE, map(graded, keys))):
                found = [self.relations[key][0] for key in some if key in self.specialised.named]
                if found and found[0].name != (alias := self._prefix + name + suffix):
                    imported.aliases[alias] = found
        spellings = []
        for term in entities.individuals:
            symbol = entities.symbol(term)
            names = (*entities.names.labels(term), ":".join(entities.names.prefixed(term)))
            spellings += [
                (name, symbol) for name in {*names, term[1:-1], symbol.replace(" ", "%20")}
            ]
            if label := entities.names.label(term):
                imported.labels[symbol] = label
        symbols, meanings = {symbol for _, symbol in spellings}, by_first(spellings).items()
        imported.spellings = {
            n: s for n, [s, *others] in meanings if not others and n not in symbols
        }
        imported.wording = self._wording

    def _wording(self, relation: Relation, row: Row) -> str:
        entity: Entity = relation.source
        word, labels = entity.label or entity.name.replace("_", " "), self.imported.labels
        cells = (labels.get(c, c) if isinstance(c, str) else show_value(c) for c in row)
        subject, *others = [*cells][: relation.key_width]
        article = "" if others else "an " if word[0].lower() in "aeiou" else "a "
        verb = f"is {article}{word}" if article or _LACKS_A_VERB.fullmatch(word) else word
        degree = f", to the degree {row[-1]:.3g}" if relation.graded else ""
        return " ".join([subject, verb, *others]) + degree

    def _add_facts(self) -> set[Key]:
        """Gives the keys that have a value which their column cannot hold just as it is."""
        inexact = set()
        for key, rows in self.specialised.facts.items():
            relation, datatypes = self.relations[key]
            for things, origin in rows.items():
                place = self.specialised.place(origin)
                cells = [*map(self.columns.cell, things, datatypes)]
                if None in cells:
                    self._misfit(relation, things[1], place)
                    inexact.add(key)
                elif not isinstance(things[0], Value):
                    self._add_fact(relation, cells, place)
                    if datatypes[1:2] not in ((), ("",), (DEGREE,)) and not self._is_exact(
                        things[1], cells[1], datatypes[1]
                    ):
                        inexact.add(key)
        return inexact

    def _is_exact(self, thing: str | Value, cell: object, datatype: str) -> bool:
        is_negative_zero = isinstance(cell, float) and repr(cell) == "-0.0"  # Stored as 0.
        return self.columns.thing(cell, datatype) == thing and not is_negative_zero

    def _add_fact(self, relation: Relation, row: list[Any], at: Place, sentence: str = "") -> None:
        constants = (tree.Constant(*pair, at) for pair in zip(row, relation.types, strict=True))
        clause = tree.Clause((tree.Call(relation.name, (*constants,), at),), None, sentence)
        self.imported.facts.setdefault(relation, {}).setdefault((*row,), clause)

    def _add_contradictions(self, limits: Limits) -> None:
        """Those that typed columns would hide, such as the text "5" where a number must be."""
        from kosumi.ontology.owl.closure import Reasoner

        closure, nothing = Reasoner(self._entities, limits).run(), self.relations[CONTRADICTION][0]
        for culprit in filterfalse(is_literal, closure.culprits):
            why = closure.contradiction(culprit)
            place = why.axioms[-1].place if why.axioms else nothing.place
            sentence = f"{why.reason} From: {'; '.join(axiom.text for axiom in why.axioms)}"
            self._add_fact(nothing, [self._entities.symbol(culprit)], place, sentence)

    def _misfit(self, relation: Relation, thing: str | Value, place: Place) -> None:
        shown = short_name(term_of(thing) if isinstance(thing, Value) else thing)
        cause = f"{shown} is left out of '{relation.name}', which holds a {relation.types[1]}"
        self.imported.warnings.append(Diagnostic(Code.WRONG_TYPE, place, cause, "", "warning"))
