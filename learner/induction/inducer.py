"""`induce`, and what it gives."""

import os
import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kosumi.base.errors import Diagnostic
from kosumi.base.files import one_run
from kosumi.base.limits import DEFAULT_LIMITS, Limits, clock
from kosumi.base.wording import counted
from kosumi.base.writing import check_output, write_file
from kosumi.kernel.inspect.rules import Row
from kosumi.kernel.inspect.text import format_rules
from kosumi.learner.induction.background import Background, Extension
from kosumi.learner.induction.labels import Confusion, Labels, read_labels
from kosumi.learner.induction.rounds import Judged, Rounds
from kosumi.learner.induction.selection import Variant
from kosumi.learner.induction.theory import GoalTheory, WrittenRule
from kosumi.learner.induction.wording import Worded
from kosumi.learner.splits import Split

TIME, INTERRUPT = "time", "interrupt"
_LEAST_TO_HOLD_OUT = 10  # True rows.


@dataclass(frozen=True)
class InducedRule:
    """`change` is "added", "edited" or "kept", and `was` the author's rule, unless it was added.

    The rest are the labelled rows that it gives, rightly and wrongly.
    """

    text: str
    sentence: str
    change: str
    was: str | None
    right: list[Any]
    wrong: list[Any]
    held_out_right: list[Any]
    held_out_wrong: list[Any]

    @property
    def coverage(self) -> str:
        text = f"Covers {counted(len(self.right), 'row')} rightly and {len(self.wrong):,} wrongly"
        right, wrong = len(self.held_out_right), len(self.held_out_wrong)
        return text + f"; of those held out, {right:,} and {wrong:,}" * bool(right or wrong) + "."


@dataclass(frozen=True)
class Induction:
    """`removed` are the author's rules that went, and `missed` the true rows that no rule gives.

    `before` scores the author's rules, on the held-out rows if there are any. `stopped` is "time"
    or "interrupt" if the search did not end by itself.
    """

    goal: str
    rules: list[InducedRule]
    removed: list[str]
    missed: list[Row]
    training: Confusion
    held_out: Confusion | None
    before: Confusion | None
    stopped: str | None
    warnings: list[Diagnostic]
    _theory: GoalTheory = field(repr=False)
    _worded: Sequence[Worded] = field(repr=False)
    _files_read: set[tuple[Path, str]] = field(repr=False)

    def text(
        self, out: str | os.PathLike[str] | None = None, only: Collection[int] | None = None
    ) -> str:
        """The rule file with these rules in it, as it must read at the path `out`.

        `only` takes just some of the changes, by their places in `rules` and then `removed`.
        """
        theory, path = self._theory, Path(out or self._theory.path)
        gone = [rule for rule in theory.rules if all(w.written is not rule for w in self._worded)]
        wanted = range(len(self.rules) + len(gone)) if only is None else only
        replaced = {rule: "" for i, rule in enumerate(gone, len(self.rules)) if i in wanted}
        added = ""
        for rule, worded in ((self.rules[i], w) for i, w in enumerate(self._worded) if i in wanted):
            told = textwrap.wrap(rule.sentence, 96, break_long_words=False, break_on_hyphens=False)
            text = "\n".join(
                [f"// {rule.coverage}", *(f"/// {line}" for line in told), rule.text, ""]
            )
            if not worded.written:
                added += f"\n{text}"
            elif worded.is_changed:
                replaced[worded.written] = text
        outputs = {d.relation for d in theory.checked.directives if d.kind == "output"}
        added += f"\n.output {self.goal}\n" * (self.goal not in outputs)
        return format_rules(theory.text(path, replaced) + added, str(path))

    def save(self, out: str | os.PathLike[str]) -> None:
        with one_run(self._files_read):
            write_file(Path(out), self.text(out))


class _OutOfTimeError(Exception):
    pass


def induce(
    rules: str | os.PathLike[str],
    goal: str,
    facts: Mapping[str, Any] | None = None,
    *,
    facts_dir: str | os.PathLike[str] | None = None,
    true: Any = None,
    false: Any = None,
    ignore: Collection[str] = (),
    held_out: float | Split | None = None,
    seed: int = 0,
    max_seconds: float = 60,
    on_better: Callable[[list[str]], object] | None = None,
    out: str | os.PathLike[str] | None = None,
    functors: Mapping[str, Callable[..., Any]] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Induction:
    """Learn rules for the goal, or repair those that it has. Raises KosumiError for bad input.

    `facts` and `facts_dir` are as `run` takes them, and so are the `true` and `false` rows, which
    by default are read from `facts_dir`. `on_better` gets the rules of each better program. At
    `max_seconds`, or on KeyboardInterrupt, the best so far is the result. It is saved to `out`.
    """
    deadline, others = clock() + max_seconds, dict(facts or {})

    def check() -> None:
        if clock() > deadline:
            raise _OutOfTimeError

    with one_run() as files:
        true = others.pop(goal, None) if true is None else true
        others.pop(goal, None)
        folder = None if facts_dir is None else Path(facts_dir)
        theory = GoalTheory(rules, goal, others, folder, functors, limits)
        holding, failing, given = read_labels(theory, true, false, ignore)
        if out:
            check_output(Path(out))
        split = Split.of(held_out, seed, len(holding) >= _LEAST_TO_HOLD_OUT, str(rules))
        labels = Labels(holding, failing, split)
        extensions = [Extension(theory.goal, labels.seen(True)), *given]
        variants = {}
        for variant, extension in _variants(theory, labels, given, deadline):
            variants[len(extensions)] = variant
            extensions.append(extension)
        background = Background(extensions, labels.rows, theory.are_related)
        if not failing:
            labels.add_unlisted([[*role.sort.codes] for role in background.goal.roles])
        rounds, stopped = Rounds(theory, labels, background, variants, seed, check), None
        try:
            rounds.search(
                lambda found: on_better and on_better([r.text(goal) for r in rounds.worded(found)])
            )
        except (_OutOfTimeError, KeyboardInterrupt) as stop:
            stopped = TIME if isinstance(stop, _OutOfTimeError) else INTERRUPT
        result = _result(theory, labels, rounds.before, rounds.finish(), stopped, files.read)
        if out:
            result.save(out)
    return result


def _variants(
    theory: GoalTheory, labels: Labels, given: Sequence[Extension], deadline: float
) -> Iterator[tuple[Variant, Extension]]:
    """The matches of each of the goal's own rules, and of each with one condition less."""
    goal_rows: list[Row] = []
    if theory.is_recursive:  # Its rules are judged on the labels, and elsewhere on what they give.
        text = "\n".join(_as_written(theory, rule) for rule in theory.rules)
        false = set(labels.seen(False))
        derived = [] if labels.is_closed else theory.run(text, {})[theory.goal.name]
        goal_rows = [*labels.seen(True), *(row for row in derived if row not in false)]
    size = sum(len(extension.rows) for extension in given) + len(goal_rows)
    halfway = (clock() + deadline) / 2
    for number, rule in enumerate(theory.rules):
        for dropped in (None, *range(len(rule.conditions))):
            is_tried = dropped is None or clock() < halfway
            if is_tried and (extension := theory.matches(rule, dropped, goal_rows, size)):
                yield Variant(number, dropped), extension


def _as_written(theory: GoalTheory, rule: WrittenRule) -> str:
    return Worded(rule.head, rule.conditions, "", rule, False).text(theory.goal.name)


def _result(
    theory: GoalTheory,
    labels: Labels,
    before: Judged,
    best: Judged,
    stopped: str | None,
    files_read: set[tuple[Path, str]],
) -> Induction:
    true, false = labels.holds, ~labels.holds & labels.has_false
    rules = []
    for worded, numbers in zip(best.rules, best.given_by_rule, strict=True):
        own, written = labels.mask(numbers), worded.written
        sides = (labels.training, labels.held_out)
        rows = [labels.chosen(own & side & kind) for side in sides for kind in (true, false)]
        change = "added" if not written else "edited" if worded.is_changed else "kept"
        was = _as_written(theory, written) if written else None
        rules.append(
            InducedRule(worded.text(theory.goal.name), worded.sentence, change, was, *rows)
        )
    kept = {worded.written for worded in best.rules}
    given, is_tested = labels.mask(best.given), labels.held_out.any()
    scored = labels.held_out if is_tested else labels.training
    return Induction(
        goal=theory.goal.name,
        rules=rules,
        removed=[_as_written(theory, rule) for rule in theory.rules if rule not in kept],
        missed=labels.chosen(true & ~given & (labels.training | labels.held_out)),
        training=labels.confusion(given, labels.training),
        held_out=labels.confusion(given, scored) if is_tested else None,
        before=labels.confusion(labels.mask(before.given), scored) if theory.rules else None,
        stopped=stopped,
        warnings=theory.warnings,
        _theory=theory,
        _worded=best.rules,
        _files_read=files_read,
    )
