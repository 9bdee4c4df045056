"""Rules to the executor's code: a stratum as a semi-naive loop, or one body as a query.

`joins.py` compiles a body, with the help of `expressions.py`, `aggregates.py` and `pair_atoms.py`.
`admitting.py` ends a round, for a relation that does not hold every row offered.
"""

from collections.abc import Callable, Sequence, Set
from typing import NamedTuple

from kosumi.kernel.logic.check.rules import (
    AS_WRITTEN,
    IN_ORDER,
    Atom,
    Condition,
    Relation,
    Rule,
    joined,
)
from kosumi.kernel.logic.check.strata import Stratum, is_eqrel
from kosumi.kernel.logic.plan.planner import better_start
from kosumi.kernel.logic.syntax.tree import names
from kosumi.kernel.logic.vm import best_first
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.admitting import Admitter, count_rows
from kosumi.kernel.logic.vm.assembler import Assembler, Label, TableSpec, Unit
from kosumi.kernel.logic.vm.choosing import Chooser
from kosumi.kernel.logic.vm.joins import Advice, Join
from kosumi.kernel.logic.vm.pair_atoms import new_spans
from kosumi.kernel.logic.vm.stored_terms import only_stored


class Query(NamedTuple):
    """Code that stops at each way to satisfy a body, with the registers to set and to read."""

    unit: Unit
    variables: dict[str, int]
    rows: dict[Atom, int]
    iteration: int


def compile_stratum(stratum: Stratum, advice: Advice, stops_after_rules: bool = False) -> Unit:
    """A degree outside 0 to 1 that comes of one which may still grow is only skipped and noted.
    If there was any, the rules run once more on the final degrees, and then it is an error."""
    code = Assembler()
    code.unit.written = [*map(TableSpec.of, stratum.relations)]
    tables = [*map(code.link, code.unit.written)]
    passes = live_rules(stratum, advice.is_empty) if advice.is_empty else stratum.passes
    recursive = {rule: atoms for rule in passes if (atoms := stratum.recursive_atoms(rule))}
    admitters = [Admitter(code, admission, stratum, advice) for admission in stratum.admissions]
    choosers = {one.offers: one.chooser for one in admitters if one.admits_after_each_rule}
    code.unit.written += [one.candidates for one in choosers.values()]  # They count as tuples.
    sizes = {r: code.registers() for r in stratum.relations if r.size_limit is not None}
    # Only by these rows' values may the rounds be ordered.
    ranked = [code.link(spec) for spec in code.unit.written if spec.keeps != "last"]
    may_reorder = bool(ranked and recursive) and not stratum.goes_by_rounds

    def may_grow(rule: Rule) -> bool:
        premises = stratum.recursive_atoms(rule)
        return rule.relation.graded and any(atom.relation.graded for atom in premises)

    def add_pass(rule: Rule, first: Atom | None, spans: dict[Atom, int], skips: bool) -> None:
        if AS_WRITTEN in rule.relation.qualifiers and not rule.lead:
            join = Join(code, rule, advice._replace(fanout=None), spans=spans)
        else:
            join = Join(code, rule, advice, _start(rule, first, advice), spans)
        _derive(
            join, first, skips, None if rule in stratum.entries else choosers.get(rule.relation)
        )
        if stops_after_rules:
            with code.block():
                code.add(x.YIELD)

    end_of_round, onward, full = Label(), Label(), Label()
    # A plan that joins growing relations rests on guesses, so a long recursion is planned again.
    guesses = any(len(atoms) > 1 and len(joined(r.body)) > 2 for r, atoms in recursive.items())
    if may_replan := guesses and advice.may_sort and not (ranked or stratum.goes_by_rounds):
        with code.block():
            code.require(x.RESUMES, ">", code.integer(0))
            code.jump(onward)
    # Where the rounds decide the rows, given rows are new along with those of the first rules.
    with code.block():
        code.add(x.NEXT_ROUND, [] if stratum.goes_by_rounds else tables)
    for count in [code.iteration, *sizes.values()] * stratum.goes_by_rounds:
        code.add(x.MOVE, count, code.integer(0))
    if may_reorder:
        for field in (best_first.MODE, best_first.WAITING, best_first.IS_RELEASING):
            code.add(x.MOVE, x.BEST_FIRST + field, code.integer(0))
    for rule in stratum.entries:
        add_pass(rule, rule.lead, {}, may_grow(rule))
    for admitter in (one for one in admitters if one.admits_after_each_rule):
        admitter.admit()
    for rule in (rule for rule in passes if rule not in recursive):
        add_pass(rule, rule.lead, {}, may_grow(rule))
        if rule.relation in choosers:
            choosers[rule.relation].choose()
    if stratum.goes_by_rounds:
        code.jump(end_of_round)
    next_round = code.place()
    if stratum.goes_by_rounds:
        code.increment(code.iteration)
    with code.indexing(stratum.relations):
        for admitter in admitters:
            admitter.drop_subsumed()
        for relation, size in sizes.items():
            may_lose_rows = relation.graded or any(one.relation is relation for one in admitters)
            count_rows(code, relation, size, advice, may_lose_rows)
            with code.block():
                code.require(size, ">=", code.integer(relation.size_limit or 0))
                code.jump(full)
        for rule, atoms in recursive.items():
            for i, new in enumerate(atoms):
                for span in new_spans(new):
                    spans = {new: span} | dict.fromkeys(atoms[i + 1 :], x.OLD_ROWS)
                    add_pass(rule, new, spans, may_grow(rule))
            if rule.relation in choosers:
                choosers[rule.relation].choose(are_checked=not rule.relation.graded)
    code.place(end_of_round)
    for admitter in (one for one in admitters if not one.admits_after_each_rule):
        admitter.admit()
    code.site = None
    if may_reorder:
        code.add(x.REORDER, ranked)
    if may_replan:
        with code.block():
            code.require(x.STEPS, ">=", x.REPLAN_AT)
            code.jump(full)
    code.place(onward)
    with code.block():  # It is left at the fixpoint.
        code.add(x.NEXT_ROUND, tables)
        code.jump(next_round)
    if growing := [*filter(may_grow, recursive)]:
        with code.block():
            code.require(x.SKIPPED, ">", code.integer(0))
            code.add(x.MOVE, x.SKIPPED, code.integer(0))
            for rule in growing:  # Starting as a pass above did, it needs no other index.
                first = recursive[rule][0]
                add_pass(rule, first, {first: x.ALL_ROWS}, skips=False)
    code.place(full)
    code.site = None
    return code.finish()


def live_rules(stratum: Stratum, is_empty: Callable[[Relation], bool]) -> list[Rule]:
    """Those that join no relation which is empty and will stay so."""
    if stratum.goes_by_rounds:
        return stratum.passes
    lacking = {
        rule: {atom.relation for atom in joined(rule.body) if is_empty(atom.relation)}
        for rule in stratum.passes
    }
    filled: set[Relation] = set()
    while more := {rule.relation for rule, some in lacking.items() if some <= filled} - filled:
        filled |= more
    return [rule for rule, some in lacking.items() if some <= filled]


def _start(rule: Rule, new: Atom | None, advice: Advice) -> Atom | None:
    if not (new and advice.fanout and advice.may_sort) or rule.lead or is_eqrel(new.relation):
        return new
    return better_start(rule.body, new, advice.fanout) or new


def _derive(join: Join, new: Atom | None, skips: bool, chooser: Chooser | None) -> None:
    """If it `skips`, a degree outside 0 to 1 sets SKIPPED and does not stop the run."""
    code, rule, scope = join.scope.code, join.scope.rule, join.scope
    table = chooser.candidates if chooser else TableSpec.of(rule.relation)
    with code.one_pass(table):
        if new and join.first and join.first is not new:  # In many rounds it has no rows.
            code.lookup(TableSpec.of(new.relation), {}, {}, join.spans[new])
        skips_settled = IN_ORDER in rule.relation.qualifiers
        looks_up_head = skips_settled or chooser is not None
        scope.only_stored = set() if looks_up_head else only_stored(rule)
        join.add(rule.body, names(*rule.head), join.first, skips_settled=skips_settled)
        scope.mark_site()
        word = scope.key if looks_up_head else scope.draft
        head, outside = [*map(word, rule.head[: table.width - rule.relation.graded])], Label()
        if rule.relation.graded:
            degree = scope.degree(rule.head[-1], outside if skips else None)
            head.append(scope.stored(rule.head[-1], degree))
        if chooser and not rule.relation.graded:
            chooser.require_no_rival(head)
        code.add(x.EMIT, code.link(table), head)
        if skips:
            code.place(outside)
            code.add(x.MOVE, x.SKIPPED, code.integer(1))
            code.jump(code.fail)


def compile_query(
    rule: Rule,
    body: Sequence[Condition],
    given: Set[str],
    advice: Advice,
    beaten_too: Sequence[Relation] = (),
    by_assignment: bool = False,
) -> Query:
    """`body` uses the rule's variables. Beaten rows are seen only in the relations `beaten_too`."""
    code = Assembler()
    join = Join(code, rule, advice, beaten_too=beaten_too)
    join.scope.bound = {name: code.registers() for name in sorted(given)}
    with code.block():
        join.add(body, None, by_assignment=by_assignment)
        code.add(x.YIELD)
    return Query(code.finish(), join.scope.bound, join.rows, code.iteration)


def compile_counts(rule: Rule, advice: Advice) -> tuple[Unit, dict[Condition, int]]:
    """Code for the body, and for each condition in its order a register: the times that it held."""
    code = Assembler()
    join = Join(code, rule, advice)
    join.counters = {condition: code.registers() for condition in rule.body}
    with code.block():
        ordered = join.add(rule.body, names(*rule.head))
        code.jump(code.fail)
    return code.finish(), {condition: join.counters[condition] for condition in ordered}
