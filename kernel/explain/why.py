"""Answering a question about one fact: its proof, or each rule's nearest miss."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.kernel.explain.proof import Explanation, Failure, Proof
from kosumi.kernel.explain.prover import Prover, written
from kosumi.kernel.explain.queries import Pattern, Queries, Solution, head_values
from kosumi.kernel.explain.shallowest import shallowest_ways
from kosumi.kernel.logic.check import printing
from kosumi.kernel.logic.check.clauses import relation_of
from kosumi.kernel.logic.check.imports import UNNAMED
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Relation, Rule, Test, atoms
from kosumi.kernel.logic.check.type_inference import typed_constant
from kosumi.kernel.logic.plan.planner import plan
from kosumi.kernel.logic.plan.statistics import uniform_fanout
from kosumi.kernel.logic.syntax.parser import parse_atom
from kosumi.kernel.logic.syntax.tree import Constant, Term, Value, Variable, is_wildcard
from kosumi.kernel.logic.vm.evaluation import Evaluation

_OTHER_HEAD = "the head has"
_MOST_QUESTIONS = 40  # Missing atoms to follow down, in all.
_MATCHES_TO_CHOOSE_FROM = 10_000
_PATIENCE = 5  # Without a condition, the rest of a body may be a huge product.


class Explainer:
    """Its methods are called with `lock` held. A proof takes it again to unfold."""

    def __init__(self, evaluation: Evaluation, lock: AbstractContextManager[object]) -> None:
        self._program, self._lock = evaluation.plans.program, lock
        self.queries = Queries(evaluation)
        self.prover = Prover(self.queries, self._guard)
        self._has_expired = False

    def expire(self) -> None:
        self._has_expired = True

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock:
            if self._has_expired:
                cause = "the session has changed since this proof was asked for"
                raise error(Code.STALE_RESULT, "<proof>", cause, "ask again")
            yield

    def why(self, text: str) -> Explanation:
        atom = parse_atom(text, "<fact>")
        relation = relation_of(atom, self._program.relations)
        pattern = [*map(asked_value, atom.arguments, relation.types)]
        if None in pattern[: relation.inputs]:
            cause = f"give a value for each input of '{relation.name}'"
            raise error(Code.UNBOUND_VARIABLE, atom.place, cause)
        question = printing.show_fact(relation.name, pattern)
        number = self.queries.find(relation, pattern, _MATCHES_TO_CHOOSE_FROM)
        if number is None:
            failures = self._failures(relation, pattern, set())
            return Explanation(question, None, self._telling(failures, [question]) or failures)
        ways = {} if relation.compute else shallowest_ways(self.queries, (relation, number))
        prover = Prover(self.queries, self._guard, ways, self.prover)
        return Explanation(question, prover.prove(relation, number))

    def proof(self, relation: Relation, pattern: Pattern) -> Proof | None:
        number = self.queries.find(relation, pattern)
        return None if number is None else self.prover.prove(relation, number)

    def _failures(self, relation: Relation, pattern: Pattern, asked: set[str]) -> list[Failure]:
        question = printing.show_fact(relation.name, pattern)
        asked.add(question)
        held = self.queries.find(relation, [*pattern[:-1], None]) if relation.graded else None
        if held is not None:
            reason = f"the degree is {self.queries.row(relation, held)[-1]}"
            proof = self.prover.prove(relation, held)
            return [Failure(question, reason, relation.place, blocked_by=proof)]
        rules = self.queries.rules(relation)
        if not rules:
            return [Failure(question, _why_not_given(relation, pattern), relation.place)]
        return [self.nearest_miss(rule, pattern, asked) for rule in rules]

    def _telling(self, failures: Sequence[Failure], above: list[str]) -> list[Failure]:
        """Without the axioms that only lead back, as each definition does when read in reverse."""
        kept = []
        for failure in failures:
            causes = self._telling(failure.causes, [*above, failure.condition])
            is_same_row = failure.condition.rpartition("(")[2] == above[-1].rpartition("(")[2]
            is_dead_end = is_same_row and failure.causes and not causes
            leads_back = failure.condition in above or is_dead_end
            is_idle = leads_back or failure.reason.startswith(_OTHER_HEAD)
            if not is_idle or failure.place.file not in self._program.axiom_files:
                kept.append(replace(failure, causes=causes))
        return kept

    def nearest_miss(self, rule: Rule, pattern: Pattern, asked: set[str]) -> Failure:
        columns = tuple(c for c, value in enumerate(pattern) if value is not None)
        rule, given = self.queries.with_head(rule, columns), head_values(pattern)
        ordered = plan(rule.body, given, uniform_fanout)
        best = Solution(given, {})
        for length, condition in enumerate(ordered, 1):
            try:
                found = next(self.queries.solve(rule, tuple(ordered[:length]), given), None)
            except KosumiError as problem:  # Only the values asked about bring it on.
                text = printing.show_condition(condition, best.values)
                return Failure(text, problem.first.cause, rule.place)
            if found is None:
                nearer = self._lone_miss(rule, ordered, length, given)
                return self._failure(rule, *(nearer or (condition, best.values)), asked)
            best = found
        left = next(c for c in rule.body if c not in ordered)  # It waits for the caller's value.
        return Failure(printing.show_condition(left, best.values), "this needs a value", rule.place)

    def _lone_miss(
        self, rule: Rule, ordered: list[Condition], failed_at: int, given: dict[str, Value]
    ) -> tuple[Condition, dict[str, Value]] | None:
        """A condition, among the first that cannot all hold, without which all the others do."""
        if any(self.queries.is_lazy(atom.relation) for atom in atoms(rule.body)):
            return None
        for miss in reversed(ordered[:failed_at]):
            others = tuple(c for c in ordered if c is not miss)
            if not printing.is_plumbing(miss) and len(plan(others, given, None)) == len(others):
                with suppress(KosumiError):
                    for found in self.queries.solve(rule, others, given, patience=_PATIENCE):
                        return miss, found.values
        return None

    def _failure(
        self, rule: Rule, c: Condition, values: dict[str, Value], asked: set[str]
    ) -> Failure:
        known: dict[str, Value | Term] = {**printing.spelled_out(rule.body), **values}
        text, bindings = printing.show_condition(c, known), written(values)
        if isinstance(c, Test) and isinstance(c.left, Variable) and c.left.name[0] == "@":
            has, wanted = printing.show(c.right, known), printing.show(c.left, known)
            reason = f"{_OTHER_HEAD} {has} where {wanted} is asked for"
            head = ", ".join(printing.show(term, known) for term in rule.head)
            return Failure(f"{rule.relation.name}({head})", reason, rule.place, bindings)
        if not isinstance(c, Atom):
            reason = "nothing matches" if isinstance(c, Aggregate) else "this is false"
            return Failure(text, reason, c.place, bindings)
        pattern = [_known_value(term, values) for term in c.arguments]
        number = self.queries.find(c.relation, pattern)
        if c.negated and number is not None:
            proof = self.prover.prove(c.relation, number)
            return Failure(text, "such a fact holds", c.place, bindings, blocked_by=proof)
        if c.relation.compute and UNNAMED in c.relation.qualifiers:
            return Failure(text, "this is false", c.place, bindings)
        if not self.queries.rules(c.relation) and not c.relation.graded:
            return Failure(text, _why_not_given(c.relation, pattern), c.place, bindings)
        is_new = number is None and printing.show_fact(c.relation.name, pattern) not in asked
        follows = is_new and len(asked) < _MOST_QUESTIONS
        causes = self._failures(c.relation, pattern, asked) if follows else []
        return Failure(text, "no such fact holds", c.place, bindings, causes)


def _why_not_given(relation: Relation, pattern: Pattern) -> str:
    if not relation.compute:
        return "no such fact was given"
    from kosumi.kernel.explain.fuzzy_steps import why_no_row  # It is slow to import.

    return why_no_row(relation, pattern)


def asked_value(term: Term, type_: str) -> Value | None:
    if isinstance(term, Constant):
        return typed_constant(term, type_).value
    if not is_wildcard(term):
        hint = "a symbol needs double quotes, and _ matches anything"
        raise error(Code.SYNTAX_ERROR, term.place, "expected a number, a quoted symbol or _", hint)
    return None


def _known_value(term: Term, values: dict[str, Value]) -> Value | None:
    if isinstance(term, Variable):
        return values.get(term.name)
    assert isinstance(term, Constant)
    return term.value
