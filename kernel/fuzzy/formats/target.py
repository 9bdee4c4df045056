"""What the writers of other formats share: refusing by name, and names that they accept."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place, error
from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.model import Clause, FuzzyRule, Junction, Model, Term, Variable
from kosumi.kernel.fuzzy.names import HEDGES

_RESERVED = {"if", "is", "then", "and", "or", "with", "else", "term", "range", "rule", *HEDGES}


def has_only_singletons(variable: Variable) -> bool:
    return all(term.shape == "singleton" and not term.complement for term in variable.terms)


class Target:
    def __init__(self, name: str, model: Model, warnings: list[str]) -> None:
        self._name, self._model, self._warnings = name, model, warnings
        self._words: dict[Variable | Term, str] = {}

    def refusal(self, what: str, place: Place) -> KosumiError:
        return error(Code.CANNOT_CONVERT, place, f"{self._name} cannot express {what}")

    def warn(self, place: Place, cause: str) -> None:
        self._warnings.append(
            str(
                Diagnostic(
                    Code.CANNOT_CONVERT,
                    Place(place.file, place.line, place.column),
                    cause,
                    "",
                    "warning",
                )
            )
        )

    def pick(
        self, theirs: Mapping[str, str] | Collection[str], ours: str, what: str, place: Place
    ) -> str:
        """The target's word for ours: the first, where it has several."""
        if ours not in theirs:
            raise self.refusal(f"{what} {ours}", place)
        return theirs[ours].partition(" ")[0] if isinstance(theirs, Mapping) else ours

    def allow_only(self, kinds: Collection[str], chains: bool = False) -> None:
        """Refuse other kinds of variable, and else-branches, which only FML has."""
        names = {m.TSK: "TSK", m.TSUKAMOTO: "Tsukamoto", m.CLOUD: "AnYa"}
        for variable in self._model.variables:
            if variable.kind not in kinds:
                kind = names.get(variable.kind, variable.kind)
                raise self.refusal(f"the {kind} variable '{variable.name}'", variable.place)
            for term in variable.terms:
                if term.junction and variable.kind != m.AGGREGATED:
                    raise self.refusal(f"the circular definition of '{term.name}'", term.place)
                if term.junction and any(c.variable.is_output for c in term.junction.clauses()):
                    raise self.refusal("chained rule bases", term.place)
        for rule in self._model.rules:
            if rule.otherwise:
                raise self.refusal(f"the else-branch of {rule.name}", rule.place)
            if not chains and any(clause.variable.is_output for clause in rule.conditions):
                raise self.refusal("chained rule bases", rule.place)

    def common_norm(self, rules: Iterable[FuzzyRule], is_and: bool) -> str:
        """The one norm that these rules use for AND, or for OR."""
        norms: Counter[str] = Counter()
        for rule in rules:
            pending: list[Junction | Clause] = list(rule.conditions)
            norms.update([rule.norm] * (rule.is_and == is_and and len(pending) > 1))
            while pending:
                part = pending.pop()
                if isinstance(part, Junction):
                    norms.update([part.norm] * (part.is_and == is_and))
                    pending += [part.left, part.right]
                elif part.term.junction:
                    pending.append(part.term.junction)
            if len(norms) > 1:
                raise self.refusal(f"both {' and '.join(norms)} in one rule base", rule.place)
        return next(iter(norms), "MIN" if is_and else "MAX")

    def word(self, named: Variable | Term) -> str:
        """The name as one plain word, different from its siblings'."""
        if not self._words:
            self._name_apart(self._model.variables)
            for variable in self._model.variables:
                self._name_apart(variable.terms)
        return self._words[named]

    def _name_apart(self, siblings: Iterable[Variable | Term]) -> None:
        taken = set(_RESERVED)
        for item in siblings:
            word = plain_word(item.name)
            while word.lower() in taken:
                word += "_"
            taken.add(word.lower())
            self._words[item] = word
            if word != item.name and not item.name.startswith("bracket-"):
                self.warn(item.place, f"'{item.name}' is written as {word}")

    def condition(self, rule: FuzzyRule, hedges: Mapping[str, str]) -> str:
        """The rule's condition in words, with an aggregated variable as a bracket."""

        def words(part: Junction | Clause) -> str:
            if isinstance(part, Junction):
                return f"({joiner(part.is_and).join(map(words, (part.left, part.right)))})"
            if part.term.junction and part.hedge:
                raise self.refusal("a hedge on an aggregated variable", rule.place)
            if part.term.junction:
                return words(part.term.junction)
            said = [hedge for hedge in (part.hedge, "not" * part.term.complement) if hedge]
            said = [] if said == ["not", "not"] else said
            theirs = [self.pick(hedges, hedge, "the hedge", rule.place) for hedge in said]
            return " ".join([self.word(part.variable), "is", *theirs, self.word(part.term)])

        def joiner(is_and: bool) -> str:
            return " and " if is_and else " or "

        return joiner(rule.is_and).join(map(words, rule.conditions))

    def conclusions(self, rule: FuzzyRule) -> list[tuple[str, str]]:
        if any(clause.hedge or clause.term.complement for clause in rule.then):
            raise self.refusal("a hedge or a complement in a conclusion", rule.place)
        return [(self.word(clause.variable), self.word(clause.term)) for clause in rule.then]


def plain_word(name: str) -> str:
    word = re.sub(r"\W", "_", name, flags=re.ASCII)
    return word if word[:1].isalpha() else f"x{word}"
