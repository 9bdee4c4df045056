"""`.import "x.ttl" as name`: a relation for each class and property, and rules from the axioms."""

from itertools import filterfalse
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place
from kosumi.base.limits import Limits
from kosumi.kernel.inspect.rules import UNNAMED, Imported, Relation
from kosumi.kernel.inspect.text import tree
from kosumi.ontology.owl.axioms import short_name
from kosumi.ontology.owl.entities import ANNOTATION, CLASS, OBJECT, Entities, relation_name
from kosumi.ontology.owl.profile import few_departures
from kosumi.ontology.owl.reading import read_ontology
from kosumi.ontology.owl.rules.columns import Columns, column_type
from kosumi.ontology.owl.rules.horn import upstream
from kosumi.ontology.owl.rules.specialise import CONTRADICTION, SAME, Key, Specialised, key_term
from kosumi.ontology.owl.terms import THING, is_literal, is_standard
from kosumi.ontology.owl.values import Value, term_of

_ON_DEMAND = ("type", THING)  # It reads nearly all the others.


def import_ontology(path: Path, statement: tree.Import, limits: Limits) -> Imported:
    """The result's `source` is an `OntologyImport`."""
    named_at = statement.place if statement.name else None
    entities = Entities(read_ontology([path], limits, named_at))
    return OntologyImport(Specialised(entities, limits), statement.name).imported


class OntologyImport:
    """`relations` has, for each key, its relation and the datatypes of its columns."""

    def __init__(self, specialised: Specialised, alias: str) -> None:
        self.specialised = specialised
        self._entities, graph = specialised.entities, specialised.entities.graph
        self.columns = Columns(self._entities.symbol)
        self.relations: dict[Key, tuple[Relation, tuple[str, ...]]] = {}
        self.imported = Imported(files=graph.files, source=self)
        self._declare(alias)
        for horn in specialised.rules:
            if rule := self.columns.rule(horn, self.relations, *specialised.source(horn)):
                self.imported.rules.append(rule)
        self.imported.constraint = self.relations[CONTRADICTION][0]
        if not self._add_facts().isdisjoint(upstream(specialised.rules, [CONTRADICTION])):
            self._add_contradictions(specialised.limits)
        self.imported.warnings += [*graph.warnings, *specialised.warnings]
        self.imported.warnings += few_departures(self._entities, specialised.axioms)

    def _declare(self, alias: str) -> None:
        specialised, names = self.specialised, self._names()
        used = [goal.relation for r in specialised.rules for goal in (r.head, *r.stored)]
        taken, text = set(names.values()), specialised.axioms.writer.text
        for key in {**specialised.named, **specialised.facts, **dict.fromkeys(used)}:
            term = key_term(key)
            if not (name := names.get(key)):
                name = "(different)" if key[0] == "apart" else f"({text(term)})"
                name += f" {term}" * (name in taken)
                taken.add(name)
            is_class = key[0] in ("type", "apart")
            datatype = self._entities.datatype(term) if key[0] == "triple" else ""
            datatypes = ("",) if is_class else ("", datatype)
            types = tuple(map(column_type, datatypes))
            kind = CLASS if is_class else OBJECT if key == SAME else self._entities.kind(term)
            entity = self._entities.entity(term, kind) if key in names else None
            qualifier = UNNAMED if not entity else "magic" if key == _ON_DEMAND else "no_magic"
            relation = Relation(
                f"{alias}.{name}".removeprefix("."),
                ("member",) if is_class else ("subject", "value" if datatype else "object"),
                types,
                entity.place if entity else Place(self._entities.graph.files[0]),
                source=entity,
                declared_types=types,
                qualifiers=frozenset([qualifier]),
            )
            self.relations[key] = relation, datatypes
            self.imported.relations.append(relation)

    def _names(self) -> dict[Key, str]:
        """An annotation property or a standard term gives way where its name is taken. Others that
        share a name have their IRIs after it, so that no rule can name them."""
        entities = self._entities
        owners: dict[str, list[Key]] = {}

        def gives_way(key: Key) -> bool:
            is_annotation = key[0] == "triple" and entities.kind(key[1]) == ANNOTATION
            return is_annotation or is_standard(key_term(key))

        for key in sorted(self.specialised.named, key=gives_way):
            others = owners.setdefault(relation_name(key_term(key)), [])
            if not others or not gives_way(key):
                others.append(key)
        names = {}
        for name, keys in owners.items():
            for key in keys:
                is_pun = key[0] == "triple" and ("type", key[1]) in keys
                names[key] = name + (key_term(key) + " as a property" * is_pun) * (len(keys) > 1)
        return names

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
                    if datatypes[-1] and not self._is_exact(things[1], cells[1], datatypes[1]):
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
        from kosumi.ontology.owl.closure import Reasoner  # It loads the compiled kernel.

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
