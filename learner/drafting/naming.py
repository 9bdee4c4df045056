"""Names for a learned rule's variables: their author's, or else those of what they stand for."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from kosumi.kernel.inspect.rules import ANY, Aggregate, Relation, Rule, atoms, nested
from kosumi.kernel.inspect.text import DEGREE, Variable, is_wildcard, lexer, tree
from kosumi.learner.drafting.terms import PLACEHOLDER, unchecked, uses, variable

_RESERVED = (*tree.KEYWORDS, *tree.QUALIFIERS, "true", "false", "nil", "as", "stateful")
_RESULTS = {"min": "least", "max": "most", "sum": "total", "mean": "average"}
_TELLING_LENGTH = 3
_MOST_SENTENCES = 10


def written_part(name: str) -> str:
    return "" if name[0] == "$" else re.split("[#~]", name)[0]


def is_telling(name: str) -> bool:
    return len(name.lstrip("_")) >= _TELLING_LENGTH


def meaning_of(relation: Relation, column: int) -> str:
    """The column's name, if that tells anything; else its relation's or its type's, or none."""
    name, type_ = relation.columns[column], (relation.declared_types or relation.types)[column]
    is_amount = column == len(relation.columns) - 1 and (relation.graded or name in ("n", "k"))
    others = [relation.name] * is_amount + [type_.lower()] * (type_ not in (*ANY, DEGREE))
    return next((one for one in (name, *others) if is_telling(one) and lexer.is_name(one)), "")


def story_of(rule: Rule) -> str:
    """A learned rule has a line of sentence for each step. Steps that became one are told once."""
    steps = list(dict.fromkeys(rule.sentence.split("\n")))
    return " ".join(steps[:_MOST_SENTENCES]) + " And so on." * (len(steps) > _MOST_SENTENCES)


def told_in(rule: Rule) -> Counter[str]:
    """How often the rule's sentence names each variable."""
    return Counter(found[1] for found in PLACEHOLDER.finditer(story_of(rule)))


class Namer:
    def __init__(self) -> None:
        self._taken = set(_RESERVED)

    def names_for(self, rule: Rule) -> dict[str, str]:
        counts, told = uses(rule), told_in(rule)
        offered = {name: [written_part(name)] for name in counts}
        for name, offer in _offers(rule):
            offered[name].append(offer)
        chosen = {}
        for name, offers in offered.items():
            choices = [c for offer in offers if lexer.is_name(c := offer.lstrip("_"))] or ["value"]
            best = max(choices, key=lambda choice: min(len(choice), _TELLING_LENGTH))
            chosen[name] = self.fresh("_" * (counts[name] + told[name] == 1) + best).name
        return chosen

    def fresh(self, base: str) -> Variable:
        gap = "_" * base[-1].isdigit()
        numbered = (f"{base}{gap}{n}" for n in itertools.count(2))
        name = next(n for n in itertools.chain([base], numbered) if n not in self._taken)
        self._taken.add(name)
        return variable(name)


def _offers(rule: Rule) -> Iterator[tuple[str, str]]:
    """Names for each variable that is a whole argument or a result, the best first."""
    head = tuple(map(unchecked, rule.head))
    written = [(head, rule.relation), *((a.arguments, a.relation) for a in atoms(rule.body))]
    places = [
        (term.name, relation, column)
        for terms, relation in written
        for column, term in enumerate(terms)
        if isinstance(term, Variable) and not is_wildcard(term)
    ]
    yield from ((name, relation.columns[column]) for name, relation, column in places)
    yield from ((name, meaning_of(relation, column)) for name, relation, column in places)
    for aggregate in (c for c in nested(rule.body) if isinstance(c, Aggregate)):
        counted = next((a.relation.name.rpartition(".")[2] for a in atoms(aggregate.body)), "")
        yield aggregate.result.name, _RESULTS.get(aggregate.name, f"{counted}_count")
