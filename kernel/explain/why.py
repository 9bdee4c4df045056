"""Answering a question about one fact: its proof, or each rule's nearest miss."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from kosumi.base.codes import Code
from kosumi.base.errors import did_you_mean, error
from kosumi.kernel.explain.outline import NO_INDIVIDUAL
from kosumi.kernel.explain.proof import Explanation, Failure, Proof
from kosumi.kernel.explain.prover import Prover
from kosumi.kernel.explain.queries import Pattern, Queries, individual_columns
from kosumi.kernel.explain.shallowest import shallowest_ways
from kosumi.kernel.explain.why_not import WhyNot
from kosumi.kernel.logic.check import printing
from kosumi.kernel.logic.check.clauses import relation_of
from kosumi.kernel.logic.check.imports import Imported
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.check.type_inference import typed_constant
from kosumi.kernel.logic.syntax.parser import parse_atom
from kosumi.kernel.logic.syntax.tree import Constant, Term, Value, is_wildcard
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
        pattern = [*map(asked_value, atom.arguments, relation.types)]
        if None in pattern[: relation.inputs]:
            cause = f"give a value for each input of '{relation.name}'"
            raise error(Code.UNBOUND_VARIABLE, atom.place, cause)
        question = printing.show_fact(relation.name, pattern)
        number = self.queries.find(relation, pattern, _MATCHES_TO_CHOOSE_FROM)
        if number is None and (imported := self.queries.imports.get(relation)):
            known = self.queries.individuals(imported) if individual_columns(relation) else set()
            for column in (
                c
                for c in individual_columns(relation)
                if pattern[c] is not None and pattern[c] not in known
            ):
                name = str(pattern[column])
                pattern[column] = imported.spellings.get(name)
                if pattern[column] is None:
                    reason = _no_such_individual(name, [*known], imported)
                    return Explanation(question, None, [Failure(question, reason, relation.place)])
            number = self.queries.find(relation, pattern, _MATCHES_TO_CHOOSE_FROM)
        if number is None:
            failures = WhyNot(self.queries, self.prover).answer(relation, pattern)
            return Explanation(question, None, failures)
        ways = {} if relation.compute else shallowest_ways(self.queries, (relation, number))
        prover = Prover(self.queries, self._guard, ways, self.prover)
        return Explanation(question, prover.prove(relation, number))

    def proof(self, relation: Relation, pattern: Pattern) -> Proof | None:
        number = self.queries.find(relation, pattern)
        return None if number is None else self.prover.prove(relation, number)


def _no_such_individual(name: str, known: list[str], imported: Imported) -> str:
    ending = min((other for other in known if other.endswith((f"/{name}", f"#{name}"))), default="")
    candidates = sorted({*imported.spellings, *known})[:_MOST_NAMES_TO_COMPARE]
    hint = f"did you mean {ending}?" if ending else did_you_mean(name, candidates)
    return "; ".join(filter(None, [f"{NO_INDIVIDUAL} {name}", hint]))


def asked_value(term: Term, type_: str) -> Value | None:
    if isinstance(term, Constant):
        return typed_constant(term, type_).value
    if not is_wildcard(term):
        hint = "a symbol needs double quotes, and _ matches anything"
        raise error(Code.SYNTAX_ERROR, term.place, "expected a number, a quoted symbol or _", hint)
    return None
