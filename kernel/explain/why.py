"""Answering a question about one fact: its proof, or each rule's nearest miss."""

from contextlib import AbstractContextManager

from kosumi.kernel.errors import KosumiError, error
from kosumi.kernel.explain.proof import Explanation, Failure, Proof
from kosumi.kernel.explain.prover import Prover, written
from kosumi.kernel.explain.queries import Pattern, Queries, Solution, head_variable
from kosumi.kernel.logic.clauses import relation_of
from kosumi.kernel.logic.database import Database
from kosumi.kernel.logic.inference import typed_constant
from kosumi.kernel.logic.loader import Checked
from kosumi.kernel.logic.parser import parse_atom
from kosumi.kernel.logic.planner import plan
from kosumi.kernel.logic.rules import Condition, Fold, Match, Relation, Rule, Test
from kosumi.kernel.logic.statistics import uniform_fanout
from kosumi.kernel.logic.syntax import Constant, Term, Value, Variable, is_wildcard
from kosumi.kernel.logic.text import show, show_condition, show_fact, spelled_out

_MOST_QUESTIONS = 40  # Missing atoms to follow down, in all.


class Explainer:
    def __init__(
        self, program: Checked, database: Database, lock: AbstractContextManager[object]
    ) -> None:
        self._program, self._lock = program, lock
        self._queries = Queries(database)
        self._prover = Prover(program, self._queries, lock)

    def why(self, text: str) -> Explanation:
        atom = parse_atom(text, "<fact>")
        relation = relation_of(atom, self._program.relations)
        pattern = [*map(_asked_value, atom.arguments, relation.types)]
        if None in pattern[: relation.inputs]:
            raise error(atom.place, f"give a value for each input of '{relation.name}'")
        with self._lock:
            proof = self.proof(relation, pattern)
            failures = [] if proof else self._failures(relation, pattern, set())
        return Explanation(show_fact(relation.name, pattern), proof, failures)

    def proof(self, relation: Relation, pattern: Pattern) -> Proof | None:
        with self._lock:
            number = self._queries.find(relation, pattern)
            return None if number is None else self._prover.prove(relation, number)

    def _failures(self, relation: Relation, pattern: Pattern, asked: set[str]) -> list[Failure]:
        question = show_fact(relation.name, pattern)
        asked.add(question)
        if (
            relation.graded
            and (held := self._queries.find(relation, [*pattern[:-1], None])) is not None
        ):
            reason = f"the degree is {self._queries.row(relation, held)[-1]}"
            return [
                Failure(
                    question, reason, relation.place, blocked_by=self._prover.prove(relation, held)
                )
            ]
        rules = [rule for rule in self._program.rules if rule.relation is relation]
        if not rules:
            reason = (
                "the fuzzy system gives other values"
                if relation.compute
                else "no such fact was given"
            )
            return [Failure(question, reason, relation.place)]
        return [self._nearest_miss(rule, pattern, asked) for rule in rules]

    def _nearest_miss(self, rule: Rule, pattern: Pattern, asked: set[str]) -> Failure:
        columns = tuple(c for c, value in enumerate(pattern) if value is not None)
        given = {head_variable(c): value for c, value in enumerate(pattern) if value is not None}
        rule = self._queries.with_head(rule, columns)
        ordered = plan(rule.body, given, uniform_fanout)
        best = Solution(given, {})
        for length, condition in enumerate(ordered, 1):
            try:
                found = next(self._queries.solve(rule, tuple(ordered[:length]), given), None)
            except KosumiError as problem:  # Only the values asked about bring it on.
                return Failure(
                    show_condition(condition, best.values), problem.diagnostics[0].cause, rule.place
                )
            if found is None:
                return self._failure(rule, condition, best.values, asked)
            best = found
        raise AssertionError(f"a rule gives {show_fact(rule.relation.name, pattern)}")

    def _failure(
        self, rule: Rule, c: Condition, values: dict[str, Value], asked: set[str]
    ) -> Failure:
        known: dict[str, Value | Term] = {**spelled_out(rule.body), **values}
        text, bindings = show_condition(c, known), written(values)
        if isinstance(c, Test) and isinstance(c.left, Variable) and c.left.name.startswith("@"):
            reason = f"the head has {show(c.right, known)} where {show(c.left, known)} is asked for"
            head = ", ".join(show(term, known) for term in rule.head)
            return Failure(f"{rule.relation.name}({head})", reason, rule.place, bindings)
        if not isinstance(c, Match):
            return Failure(
                text,
                "nothing matches" if isinstance(c, Fold) else "this is false",
                c.place,
                bindings,
            )
        pattern = [_known_value(term, values) for term in c.arguments]
        number = self._queries.find(c.relation, pattern)
        if c.negated and number is not None:
            return Failure(
                text,
                "such a fact holds",
                c.place,
                bindings,
                (),
                self._prover.prove(c.relation, number),
            )
        if (
            not any(other.relation is c.relation for other in self._program.rules)
            and not c.relation.graded
        ):
            reason = (
                "the fuzzy system gives other values"
                if c.relation.compute
                else "no such fact was given"
            )
            return Failure(text, reason, c.place, bindings)
        is_new = show_fact(c.relation.name, pattern) not in asked and len(asked) < _MOST_QUESTIONS
        causes = self._failures(c.relation, pattern, asked) if is_new and number is None else []
        return Failure(text, "no such fact holds", c.place, bindings, causes)


def _asked_value(term: Term, type_: str) -> Value | None:
    if isinstance(term, Constant):
        return typed_constant(term, type_).value
    if not is_wildcard(term):
        hint = "a symbol needs double quotes, and _ matches anything"
        raise error(term.place, "expected a number, a quoted symbol or _", hint)
    return None


def _known_value(term: Term, values: dict[str, Value]) -> Value | None:
    if isinstance(term, Variable):
        return values.get(term.name)
    assert isinstance(term, Constant)
    return term.value
