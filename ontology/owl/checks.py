"""Checking an ontology: contradictions, classes that can have no member, SHACL shapes, and what is
left out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.base.wording import counted
from kosumi.ontology.owl import profile
from kosumi.ontology.owl.classifying import inferred_steps
from kosumi.ontology.owl.closure import PROBES, Closure, Contradiction, Reasoner
from kosumi.ontology.owl.entities import Entities
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.hierarchy import Hierarchy
from kosumi.ontology.owl.names import short_name
from kosumi.ontology.owl.reading import read_ontology
from kosumi.ontology.owl.terms import iri_of

MOST_CONTRADICTIONS = 20


@dataclass
class Report:
    """`left_out` has a warning for each axiom that is used in part or not at all, and `warnings`
    the others. `empty` has each class that can have no member, and `violations` what breaks a
    shape. Both are sought only by `check`."""

    closure: Closure
    contradictions: list[Contradiction]
    warnings: list[Diagnostic]
    left_out: list[Diagnostic]
    empty: dict[str, Contradiction] = field(default_factory=dict)
    violations: list[Diagnostic] = field(default_factory=list)

    @property
    def has_errors(self) -> bool:
        return bool(self.contradictions) or any(v.severity == "error" for v in self.violations)

    def diagnostics(self, lists_left_out: bool = False) -> list[Diagnostic]:
        entities = self.closure.reasoner.entities
        file = entities.graph.files[0]
        found = self.warnings + (
            self.left_out if lists_left_out else profile.summary(self.left_out)
        )
        for class_, why in self.empty.items():
            shown, name = entities.names.shown(class_), short_name(class_)
            shown += f" ({name})" * (name not in shown)
            cause = f"{shown} can have no member: {why.reason}"
            place = entities.graph.place(entities.classes[class_])
            found.append(Diagnostic(Code.EMPTY_CLASS, place, cause, _because(why), "warning"))
        for why in self.contradictions:
            place = why.axioms[-1].place if why.axioms else Place(file)
            cause = f"inconsistent: {why.reason}"
            found.append(Diagnostic(Code.INCONSISTENT, place, cause, _because(why)))
        return found + self.violations

    def verdict(self) -> str:
        notes = ["inconsistent" if self.contradictions else "consistent"]
        is_missing = any(warning.code == Code.AXIOM_LEFT_OUT for warning in self.warnings)
        if not self.contradictions and (self.left_out or is_missing):
            count = "some" if is_missing else f"{len(self.left_out):,}"
            notes[0] += f" as far as its axioms were used ({count} left out)"
        if self.empty:
            notes.append(f"{len(self.empty)} of its classes can have no member")
        if broken := sum(one.code == Code.SHAPE_VIOLATED for one in self.violations):
            notes.append(f"{counted(broken, 'violation')} of SHACL shapes")
        return ", ".join([*notes, counted(len(self._all_warnings()), "warning")])

    def to_json(self) -> dict[str, Any]:
        broken = [one for one in self.violations if one.code == Code.SHAPE_VIOLATED]
        return {
            "files": self.closure.reasoner.graph.files,
            "consistent": not self.contradictions,
            "contradictions": [*map(_as_json, self.contradictions)],
            "empty_classes": [{"class": iri_of(c), **_as_json(x)} for c, x in self.empty.items()],
            "shape_violations": [violation.to_json() for violation in broken],
            "left_out": [warning.to_json() for warning in self.left_out],
            "warnings": [warning.to_json() for warning in self._all_warnings()],
        }

    def _all_warnings(self) -> list[Diagnostic]:
        of_shapes = [one for one in self.violations if one.code != Code.SHAPE_VIOLATED]
        return [*self.warnings, *profile.summary(self.left_out), *of_shapes]


def infer(graph: Graph, limits: Limits = DEFAULT_LIMITS) -> Report:
    """The closure and its contradictions."""
    report = _closed(graph, limits)
    report.warnings += profile.unchecked_shapes(graph)
    return report


def check(
    paths: Sequence[Path], limits: Limits = DEFAULT_LIMITS, with_shapes: bool = True
) -> Report:
    """The files are one ontology."""
    report = _closed(graph := read_ontology(paths, limits), limits)
    if not report.contradictions:
        entities, report.empty = report.closure.reasoner.entities, Hierarchy(report.closure).empty
        if profile.can_hide_an_empty_class(entities):
            others = [class_ for class_ in entities.classes if class_ not in report.empty]
            report.empty |= _empty_by_probes(Reasoner(entities, limits), others)
        report.empty = dict(sorted(report.empty.items()))
    if not with_shapes:
        report.warnings += profile.unchecked_shapes(graph)
    elif profile.has_shapes(graph):
        from kosumi.ontology.owl import shapes  # pySHACL is slow to import.

        report.violations = shapes.violations(report.closure, limits)
    return report


def diagnose(path: Path, limits: Limits = DEFAULT_LIMITS) -> list[Diagnostic]:
    """For an editor, which cannot wait for shapes: those of a large ontology take minutes."""
    try:
        return check([path], limits, with_shapes=False).diagnostics()
    except KosumiError as problem:
        return problem.diagnostics


def _closed(graph: Graph, limits: Limits) -> Report:
    entities = Entities(graph.schema)
    steps = inferred_steps(entities, limits, is_open=False) if entities.degrees else {}
    reasoner = Reasoner(entities, limits, graph, steps)
    closure = reasoner.run()
    distinct: dict[object, Contradiction] = {}
    for why in map(closure.contradiction, closure.culprits[:MOST_CONTRADICTIONS]):
        distinct.setdefault(tuple(why.axioms), why)
    warnings = [*graph.warnings, *reasoner.warnings, *entities.degrees.warnings]
    warnings += profile.slips(graph)
    return Report(closure, [*distinct.values()], sorted(warnings), profile.left_out(entities))


def _empty_by_probes(reasoner: Reasoner, classes: Iterable[str]) -> dict[str, Contradiction]:
    """All are probed in one run. Probes that contradict only one another are then parted."""
    empty: dict[str, Contradiction] = {}
    groups = [list(classes)]
    while groups:
        if not (group := groups.pop()):
            continue
        closure, before = reasoner.run(PROBES, group), len(empty)
        for culprit in closure.culprits:
            if closure.probed_class(culprit) not in empty:
                why = closure.contradiction(culprit)
                if len(why.probed) == 1:
                    empty.setdefault(min(why.probed), why)
        if len(empty) > before:
            groups.append([class_ for class_ in group if class_ not in empty])
        elif closure.culprits and len(group) > 1:
            groups += [group[::2], group[1::2]]
    return empty


def _because(why: Contradiction) -> str:
    lines = [f"    {axiom.place.file}:{axiom.place.line}: {axiom.text}" for axiom in why.axioms]
    return "\n".join(["it follows from", *lines])


def _as_json(why: Contradiction) -> dict[str, Any]:
    axioms = [{"file": a.place.file, "line": a.place.line, "text": a.text} for a in why.axioms]
    return {"reason": why.reason, "axioms": axioms}
