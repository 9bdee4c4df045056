"""Checking an ontology: contradictions, classes that can have no member, and what is left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.ontology.owl.axioms import short_name
from kosumi.ontology.owl.closure import Closure, Contradiction, Reasoner
from kosumi.ontology.owl.entities import Entities
from kosumi.ontology.owl.profile import departures, slips
from kosumi.ontology.owl.reading import read_ontology
from kosumi.ontology.owl.terms import iri_of

MOST_CONTRADICTIONS = 20


@dataclass
class Report:
    """`empty` has each class that can have no member. They are sought only if all is consistent."""

    reasoner: Reasoner
    closure: Closure
    contradictions: list[Contradiction]
    empty: dict[str, Contradiction]
    warnings: list[Diagnostic]

    def diagnostics(self) -> list[Diagnostic]:
        entities = self.reasoner.entities
        found = list(self.warnings)
        for class_, why in self.empty.items():
            cause = f"{short_name(class_)} can have no member: {why.reason}"
            place = entities.graph.place(entities.classes[class_])
            found.append(Diagnostic(Code.EMPTY_CLASS, place, cause, _because(why), "warning"))
        for why in self.contradictions:
            place = why.axioms[-1].place if why.axioms else Place(entities.graph.files[0])
            cause = f"inconsistent: {why.reason}"
            found.append(Diagnostic(Code.INCONSISTENT, place, cause, _because(why)))
        return found

    def to_json(self) -> dict[str, Any]:
        return {
            "files": self.reasoner.entities.graph.files,
            "consistent": not self.contradictions,
            "contradictions": [*map(_as_json, self.contradictions)],
            "empty_classes": [{"class": iri_of(c), **_as_json(x)} for c, x in self.empty.items()],
            "warnings": [warning.to_json() for warning in self.warnings],
        }


def check(paths: Sequence[Path], limits: Limits = DEFAULT_LIMITS, probes: bool = True) -> Report:
    """The files are one ontology."""
    entities = Entities(read_ontology(paths, limits))
    reasoner = Reasoner(entities, limits)
    closure = reasoner.run()
    distinct: dict[object, Contradiction] = {}
    for why in map(closure.contradiction, closure.culprits[:MOST_CONTRADICTIONS]):
        distinct.setdefault(tuple(why.axioms), why)
    warnings = [*entities.graph.warnings, *reasoner.warnings, *slips(entities)]
    warnings += departures(entities, reasoner.axioms)
    empty = _empty_classes(reasoner) if probes and not distinct else {}
    return Report(reasoner, closure, [*distinct.values()], empty, sorted(warnings))


def diagnose(path: Path, limits: Limits = DEFAULT_LIMITS) -> list[Diagnostic]:
    try:
        return check([path], limits).diagnostics()
    except KosumiError as problem:
        return problem.diagnostics


def _empty_classes(reasoner: Reasoner) -> dict[str, Contradiction]:
    """All are probed in one run. Probes that contradict only one another are then parted."""
    empty: dict[str, Contradiction] = {}
    groups = [list(reasoner.entities.classes)]
    while groups:
        if not (group := groups.pop()):
            continue
        closure, before = reasoner.run(group), len(empty)
        for culprit in closure.culprits:
            if closure.probed_class(culprit) not in empty:
                why = closure.contradiction(culprit)
                if len(why.probed) == 1:
                    empty.setdefault(min(why.probed), why)
        if len(empty) > before:
            groups.append([class_ for class_ in group if class_ not in empty])
        elif closure.culprits and len(group) > 1:
            groups += [group[::2], group[1::2]]
    return dict(sorted(empty.items()))


def _because(why: Contradiction) -> str:
    lines = [f"    {axiom.place.file}:{axiom.place.line}: {axiom.text}" for axiom in why.axioms]
    return "\n".join(["it follows from", *lines])


def _as_json(why: Contradiction) -> dict[str, Any]:
    axioms = [{"file": a.place.file, "line": a.place.line, "text": a.text} for a in why.axioms]
    return {"reason": why.reason, "axioms": axioms}
