"""A found rule as the rule language writes it, and as a sentence."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from kosumi.base.wording import listed
from kosumi.kernel.inspect.rules import Relation, show_value
from kosumi.kernel.inspect.text import FLOAT, NUMBER, SYMBOL, UNSIGNED, lexer
from kosumi.learner.drafting.naming import Namer, is_telling
from kosumi.learner.induction.background import Extension, Role
from kosumi.learner.induction.joins import AT_MOST, ATOM, EQUAL, FREE, LESS, NOT, UNEQUAL, constant
from kosumi.learner.induction.language import Body, BodyLiteral, Language
from kosumi.learner.induction.selection import Variant
from kosumi.learner.induction.theory import WrittenRule

_SIGNS = {EQUAL: "=", UNEQUAL: "!=", LESS: "<", AT_MOST: "<="}
_WORDS = {"=": "is", "!=": "is not", "<": "is below", "<=": "is at most", ">=": "is at least"}
_VERB = re.compile(r"is .*|\w*[^\Wsuia]s( .*)?")  # Such as "owns", and not "status".
_PRIMITIVES = (SYMBOL, NUMBER, UNSIGNED, FLOAT, "degree", "time", "duration")


class Worded(NamedTuple):
    """`written` is the author's rule that it stands for, if any."""

    head: Sequence[str]
    conditions: Sequence[str]
    sentence: str
    written: WrittenRule | None
    is_changed: bool

    def text(self, relation: str, *more: str) -> str:
        body = ", ".join([*more, *self.conditions]) or "true"
        return f"{relation}({', '.join(self.head)}) :- {body}."


class Wording:
    """Of one rule."""

    def __init__(
        self, language: Language, body: Body, rules: Sequence[WrittenRule], variant: Variant | None
    ) -> None:
        self._language, self._background = language, language.background
        self._written = rules[variant.rule] if variant else None
        self._dropped = variant.dropped if variant else None
        self._unbound, self._roles = language.unbound(body), language.head
        self._body, self._kept = list(body[bool(variant) :]), list[str]()
        self._terms: dict[int, str] = {}
        namer = Namer()
        namer.fresh("missing")
        if self._written:
            self._kept, names = self._written.without(self._dropped)
            self._terms = dict(enumerate([*self._written.head, *names]))
            for word in {token.text for token in self._written.piece.code}:
                namer.fresh(word)
        else:
            self._put_in_constants(range(len(self._roles)))
        sources = [(self._background.goal, c) for c in range(len(self._roles))]
        for literal in body:
            count, self._roles = len(self._roles), language.opened(literal, self._roles)[1]
            new = (c for c, argument in enumerate(literal.arguments) if argument >= count)
            sources += [(self._background.extensions[literal.relation], c) for c in new]
        self._put_in_constants(range(len(self._terms) if variant else 0, len(self._roles)))
        uses = Counter(argument for literal in self._body for argument in literal.arguments)
        for variable, (extension, c) in enumerate(sources):
            if variable not in self._terms and (
                uses[variable] > 1 or variable < len(language.head)
            ):
                self._terms[variable] = namer.fresh(_name_of(extension.relation, c)).name

    def worded(self) -> Worded:
        goal, written = self._background.goal, self._written
        variables = range(len(goal.roles))
        if written and not self._body and self._dropped is None and written.sentence:
            return Worded(written.head, self._kept, written.sentence, written, False)
        conditions = [*self._kept, *map(self._domain, self._unbound), *map(self._show, self._body)]
        reasons = [*map(_spoken, self._kept), *map(self._tell, self._body)]
        subjects = listed([self._said(variable) for variable in variables])
        sentence = f"{_words(goal.relation.name)} holds for {subjects}"
        sentence += f" because {listed(reasons)}." if reasons else " in any case."
        head = written.head if written else [*map(self._head_term, variables)]
        is_changed = not written or bool(self._body) or self._dropped is not None
        return Worded(head, conditions, sentence[0].upper() + sentence[1:], written, is_changed)

    def _put_in_constants(self, variables: range) -> None:
        for literal in list(self._body):
            variable, other = literal.arguments[0], literal.arguments[-1]
            is_fixed = (
                literal.operation == EQUAL and other < FREE and self._value(other) is not None
            )
            if is_fixed and variable in variables and variable not in self._terms:
                self._terms[variable] = self._term(other)
                self._body.remove(literal)

    def _value(self, argument: int) -> Any:
        return self._background.values[constant(argument)]

    def _term(self, argument: int) -> str:
        return (
            show_value(self._value(argument)) if argument < FREE else self._terms.get(argument, "_")
        )

    def _said(self, argument: int) -> str:
        term = self._term(argument)
        return f"{{{term}}}" if lexer.is_name(term) else _spoken(term)

    def _head_term(self, variable: int) -> str:
        """Relabelled, unless a condition gives it the column's own type."""
        term, wanted = (
            self._terms[variable],
            self._background.goal.relation.declared_types[variable],
        )
        found = {
            self._background.extensions[literal.relation].relation.declared_types[c]
            for literal in self._body
            for c, argument in enumerate(literal.arguments)
            if literal.operation == ATOM and argument == variable
        }
        if variable in self._unbound:
            found = {e.relation.declared_types[c] for e, c in self._domain_columns(variable)}
            found = set() if len(found) > 1 else found
        is_fit = wanted in found or wanted in _PRIMITIVES or not lexer.is_name(term)
        return term if is_fit else f"as({term}, {wanted})"

    def _domain_columns(self, variable: int) -> list[tuple[Extension, int]]:
        """Few columns that together have every known value of the variable's sort."""
        sort = self._roles[variable].sort
        columns = {
            (extension, c): set(extension.cells[c].tolist())
            for extension in sorted(self._background.given, key=lambda one: len(one.roles))
            for c, role in enumerate(extension.roles)
            if role.sort is sort
        }
        chosen, wanted = [], set().union(*columns.values())
        while wanted:
            chosen.append(max(columns, key=lambda column: len(columns[column] & wanted)))
            wanted -= columns[chosen[-1]]
        return chosen

    def _domain(self, variable: int) -> str:
        choices = []
        for extension, c in self._domain_columns(variable):
            terms = ["_"] * c + [self._terms[variable]] + ["_"] * (len(extension.roles) - c - 1)
            choices.append(f"{extension.relation.name}({', '.join(terms)})")
        return choices[0] if len(choices) == 1 else f"({' ; '.join(choices) or 'false'})"

    def _comparison(self, literal: BodyLiteral) -> tuple[int, str, int | str]:
        """With a variable on the left, and a threshold as its text."""
        left, right = literal.arguments
        if literal.operation != AT_MOST or min(left, right) >= 0:
            return left, _SIGNS[literal.operation], right
        variable, code, step = max(left, right), constant(min(left, right)), 1 if left >= 0 else -1
        limit = _roundest(self._background.values, code, step, self._roles[variable])
        return variable, "<=" if step > 0 else ">=", show_value(limit)

    def _show(self, literal: BodyLiteral) -> str:
        if literal.operation <= NOT:
            name = self._background.extensions[literal.relation].relation.name
            arguments = ", ".join(map(self._term, literal.arguments))
            return f"{'!' * (literal.operation == NOT)}{name}({arguments})"
        left, sign, right = self._comparison(literal)
        if isinstance(right, int) and right < FREE and self._value(right) is None:
            return f"{'!' * (sign == '!=')}missing({self._term(left)})"
        return f"{self._term(left)} {sign} {right if isinstance(right, str) else self._term(right)}"

    def _tell(self, literal: BodyLiteral) -> str:
        if literal.operation > NOT:
            left, sign, right = self._comparison(literal)
            if isinstance(right, int):
                right = (
                    "missing" if right < FREE and self._value(right) is None else self._said(right)
                )
            return f"{self._said(left)} {_WORDS[sign]} {right}"
        extension = self._background.extensions[literal.relation]
        said = {c: self._said(a) for c, a in enumerate(literal.arguments) if self._term(a) != "_"}
        return _atom_in_words(extension, said, literal.operation == NOT)


def _atom_in_words(extension: Extension, said: Mapping[int, str], is_negated: bool) -> str:
    """`said` has the columns that are not wildcards. Of two alike, neither is the subject."""
    relation, roles = extension.relation, extension.roles
    name = _words(relation.name)
    if len(roles) == 1:
        return f"{said[0]} is {'not ' * is_negated}{name.removeprefix('is ')}"
    if len(said) == len(roles) == 2 and not is_negated and _VERB.fullmatch(name):
        return f"{said[0]} {name} {said[1]}"
    if len(roles) == 2 and roles[0].sort is roles[1].sort:
        ends = [said.get(c, "anything" if is_negated else "something") for c in (0, 1)]
        return f"{name} {'does not link' if is_negated else 'links'} {ends[0]} to {ends[1]}"
    if len(roles) == 2 and 0 in said:
        article = "no " if is_negated else "" if 1 in said else "some "
        return f"{said[0]} has {article}{name.removeprefix('has ')} {said.get(1, '')}".rstrip()
    parts = [f"{_words(_name_of(relation, c))} {text}" for c, text in said.items()]
    return f"{'no' if is_negated else 'a'} row of {name} has {listed(parts)}"


def _name_of(relation: Relation, column: int) -> str:
    name, type_ = relation.columns[column], relation.declared_types[column].removesuffix("?")
    if not is_telling(name) and type_ not in _PRIMITIVES:
        name = type_.rpartition(".")[2].lower()
    return name.lstrip("_") if lexer.is_name(name.lstrip("_") or "0") else "value"


def _words(name: str) -> str:
    return name.rpartition(".")[2].replace("_", " ").strip() or name


def _spoken(text: str) -> str:
    """Text of a rule, with nothing that a sentence would take for a variable."""
    return re.sub(r"\{([^{}\s]*)\}", r"(\1)", text)


def _roundest(values: Sequence[Any], code: int, step: int, role: Role) -> Any:
    """The number with the fewest digits that parts this value from the next in that direction."""
    own = values[code]
    has_next = role.sort.first <= code + step < role.sort.first + len(role.sort.codes)
    other = values[code + step] if has_next else None
    if not (isinstance(own, int | float) and isinstance(other, int | float)):
        return own
    for digits in range(-18, 18) if math.isfinite(own + other) else ():
        for guess in (own, (own + other) // 2 if isinstance(own, int) else (own + other) / 2):
            if step * own <= step * (rounded := round(guess, digits)) < step * other:
                return rounded
    return own
