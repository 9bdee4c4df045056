"""Reordering the conditions of a whole rule file, and counting what that saves on real facts."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.containers import by_first
from kosumi.base.errors import error
from kosumi.base.files import read_text
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.kernel import Program, load
from kosumi.kernel.inspect.counting import Count, Counter
from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.inspect.rules import AS_WRITTEN, Checked, Rule
from kosumi.kernel.inspect.runs import evaluation_of
from kosumi.kernel.inspect.text import format_rules, tree
from kosumi.learner.drafting import source
from kosumi.learner.drafting.source import SourcePiece
from kosumi.learner.drafting.terms import may_fail
from kosumi.learner.ebl.examples import Example
from kosumi.learner.ebl.ordering import Orderer, Statistics

_PLANNERS_LEAD = 1.5  # The planner keeps a relation on which it does this many times better.


@dataclass(frozen=True)
class RuleReport:
    file: str
    line: int
    relation: str
    before: Count
    after: Count
    planned: Count


@dataclass(frozen=True)
class Reordered:
    """`as_written` are the relations whose order `text` makes the kernel follow."""

    text: str
    rules: list[RuleReport]
    as_written: list[str]


def reorder(
    path: str | os.PathLike[str],
    example: Example,
    out: str | os.PathLike[str],
    *,
    metarules: Path | None = None,
    max_steps: int | None = None,
    functors: Mapping[str, Callable[..., Any]] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Reordered:
    """The text is to be saved as `out`. A rule that would get slower stays as it is."""
    checked = checked_of(load(path, functors=functors, limits=limits))
    program = _planned(str(path), checked, limits)
    run = evaluation_of(program.run(example.facts, facts_dir=example.folder))
    statistics = Statistics()
    statistics.add(run)
    orderer, counter = Orderer(statistics, metarules), Counter(run, max_steps)
    rules_at = by_first((r.place, r) for r in checked.rules if r.relation not in checked.inline)
    pieces, reports = source.read_pieces(Path(path), limits), dict[Rule, RuleReport]()
    if Path(out).resolve() in {piece.file.resolve() for piece in pieces} - {Path(path).resolve()}:
        cause = f"'{path}' includes this file"
        raise error(Code.WOULD_OVERWRITE, out, cause, "give -o another name")
    if Path(out).resolve() == Path(path).resolve() and re.search(
        r"^\s*#", read_text(Path(path), limits), re.M
    ):
        cause = "the new file would lose this one's preprocessor lines"
        raise error(Code.WOULD_OVERWRITE, out, cause, "give -o another name")
    for i, piece in enumerate(pieces):
        if rules := [rule for head in piece.heads for rule in rules_at.get(head.place, ())]:
            pieces[i] = _reorder_piece(piece, rules, orderer, counter, reports)
    fixed = _worth_fixing(checked, reports)
    text = "".join(str(source.moved(_qualified(piece, fixed), Path(out))) for piece in pieces)
    shown = [report for report in reports.values() if len(report.before.conditions) > 1]
    return Reordered(format_rules(text, str(out)), shown, sorted(fixed))


def _planned(file: str, checked: Checked, limits: Limits) -> Program:
    """The program with no order imposed, since a bad one may never finish."""
    for relation in checked.relations.values():
        object.__setattr__(relation, "qualifiers", relation.qualifiers - {AS_WRITTEN})
    return Program(file, checked, limits)


def _reorder_piece(
    piece: SourcePiece,
    rules: Sequence[Rule],
    orderer: Orderer,
    counter: Counter,
    reports: dict[Rule, RuleReport],
) -> SourcePiece:
    orders = [orderer.order(rule).body for rule in rules]
    before = [counter.as_written(rule) for rule in rules]
    after = [counter.as_written(source.as_reordered(piece, orders, rule)) for rule in rules]
    is_better = all(count.is_complete for count in after) and _work(after) < _work(before)
    for rule, old, new in zip(rules, before, after if is_better else before, strict=True):
        place, planned = rule.place, counter.as_planned(rule)
        reports[rule] = RuleReport(place.file, place.line, rule.relation.name, old, new, planned)
    return source.reordered(piece, orders) if is_better else piece


def _work(counts: Sequence[Count]) -> tuple[int, int, int]:
    unfinished = sum(not count.is_complete for count in counts)
    return unfinished, sum(count.instantiations for count in counts), sum(c.steps for c in counts)


def _worth_fixing(checked: Checked, reports: Mapping[Rule, RuleReport]) -> set[str]:
    """The relations to mark `as_written`. The planner is left a recursion, which it starts from the
    new rows; a lazy relation, which it starts from what is asked; and a division, which it runs
    after its guards on any facts."""
    fixed = set()
    for stratum in checked.strata:
        own = [reports.get(rule) for rule in stratum.rules]
        found = [report for report in own if report and report.after.is_complete]
        is_recursive = any(map(stratum.recursive_atoms, stratum.rules))
        can_fail = any(may_fail(c) for rule in stratum.rules for c in rule.body)
        if stratum.lazy or is_recursive or can_fail or len(found) < len(own):
            continue
        ours, planners = sum(r.after.steps for r in found), sum(r.planned.steps for r in found)
        if ours <= _PLANNERS_LEAD * planners and any(len(r.after.conditions) > 1 for r in found):
            fixed.add(stratum.relations[0].name)
    return fixed - {relation.name for relation in checked.links}


def _qualified(piece: SourcePiece, fixed: set[str]) -> SourcePiece:
    if not isinstance(statement := piece.statement, tree.Declaration):
        return piece
    added = {n.name: [AS_WRITTEN] * (n.name in fixed) for n in statement.names}
    return source.declared(piece, {n: [*statement.qualifiers, *more] for n, more in added.items()})
