"""Answering a question about one fact: its proof, or each rule's nearest miss."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, cast

from kosumi.base.codes import Code
from kosumi.base.errors import did_you_mean, error
from kosumi.kernel.explain.outline import NO_INDIVIDUAL
from kosumi.kernel.explain.proof import Explanation, Failure, Proof
from kosumi.kernel.explain.prover import Prover
from kosumi.kernel.explain.queries import Pattern, Queries
from kosumi.kernel.explain.shallowest import shallowest_ways
from kosumi.kernel.explain.why_not import WhyNot
from kosumi.kernel.logic.check import printing
from kosumi.kernel.logic.check.clauses import relation_of
from kosumi.kernel.logic.check.column_types import NIL, Compound, present
from kosumi.kernel.logic.check.imports import Imported, individual_columns
from kosumi.kernel.logic.check.rules import Relation, is_constructor
from kosumi.kernel.logic.check.term_types import typed_constant
from kosumi.kernel.logic.syntax.parser import parse_atom
from kosumi.kernel.logic.syntax.tree import Call, Term, Value, is_wildcard
from kosumi.kernel.logic.vm.evaluation import Evaluation

_MATCHES_TO_CHOOSE_FROM = 10_000
_MOST_NAMES_TO_COMPARE = 50_000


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
        shapes = {c: term for c, term in enumerate(atom.arguments) if _has_gaps(term)}
        columns = enumerate(zip(atom.arguments, relation.types, strict=True))
        pattern = [None if c in shapes else asked_value(*column) for c, column in columns]
        if None in pattern[: relation.inputs]:
            cause = f"give a value for each input of '{relation.name}'"
            raise error(Code.UNBOUND_VARIABLE, atom.place, cause)
        question = text.strip() if shapes else printing.show_fact(relation.name, pattern)
        number = self.queries.find(relation, pattern, _MATCHES_TO_CHOOSE_FROM)
        if number is None and (reason := self._respell(relation, pattern)) is not None:
            if reason:
                return Explanation(question, None, [Failure(question, reason, relation.place)])
            number = self.queries.find(relation, pattern, _MATCHES_TO_CHOOSE_FROM)
        if number is None:
            failures = WhyNot(self.queries, self.prover).answer(relation, pattern)
            return Explanation(question, None, failures)
        if shapes:
            rows = self.queries.rows(relation, pattern)
            fits = (
                r for r in rows if all(_fits(t, r[c], relation.types[c]) for c, t in shapes.items())
            )
            if (row := next(fits, None)) is None:
                reason = (
                    f"no row has this shape; one is {printing.show_fact(relation.name, rows[0])}"
                )
                return Explanation(question, None, [Failure(question, reason, relation.place)])
            number = cast(int, self.queries.find(relation, row))
        ways = {} if relation.compute else shallowest_ways(self.queries, (relation, number))
        prover = Prover(self.queries, self._guard, ways, self.prover)
        return Explanation(question, prover.prove(relation, number))

    def _respell(self, relation: Relation, pattern: list[Value | None]) -> str | None:
        """Put an ontology's individuals for their labels. Returns what is wrong if one is unknown,
        and None if the relation has none."""
        imported, columns = self.queries.imports.get(relation), individual_columns(relation)
        if not (imported and columns):
            return None
        known = self.queries.individuals(imported)
        for column in columns:
            if isinstance(name := pattern[column], str) and name not in known:
                if name not in imported.spellings:
                    return _no_such_individual(name, [*known], imported)
                pattern[column] = imported.spellings[name]
        return ""

    def proof(self, relation: Relation, pattern: Pattern) -> Proof | None:
        number = self.queries.find(relation, pattern)
        return None if number is None else self.prover.prove(relation, number)


def _no_such_individual(name: str, known: list[str], imported: Imported) -> str:
    ending = min((other for other in known if other.endswith((f"/{name}", f"#{name}"))), default="")
    candidates = sorted({*imported.spellings, *known})[:_MOST_NAMES_TO_COMPARE]
    hint = f"did you mean {ending}?" if ending else did_you_mean(name, candidates)
    return "; ".join(filter(None, [f"{NO_INDIVIDUAL} {name}", hint]))


def asked_value(term: Term, type_: str) -> Value | None:
    return None if is_wildcard(term) else typed_constant(term, type_).value


def _has_gaps(term: Term) -> bool:
    """Whether it is a record or a branch with a `_` inside."""
    return is_constructor(term) and any(is_wildcard(t) or _has_gaps(t) for t in term.arguments)


def _fits(term: Term, value: Any, type_: str) -> bool:
    if not (_has_gaps(term) and isinstance(compound := present(type_), Compound)):
        return asked_value(term, type_) in (None, NIL if value is None else value)
    assert isinstance(term, Call)
    if not isinstance(value, tuple):
        return False
    constructor, fields = compound.take_apart(value)
    is_alike = (constructor.name, len(fields)) == (term.name, len(term.arguments))
    return is_alike and all(map(_fits, term.arguments, fields, constructor.types))
