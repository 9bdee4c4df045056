"""The literals that a rule may have, and their lengths in bits.

A rule's first variables are its head's. The others are numbered as its literals introduce them.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.learner.induction import joins
from kosumi.learner.induction.background import GOAL, WIDE, Background, Extension, Role
from kosumi.learner.induction.joins import (
    AT_MOST,
    ATOM,
    EQUAL,
    FREE,
    LESS,
    NOT,
    UNEQUAL,
    constant,
)

Roles = tuple[Role, ...]
_RULE_BITS, _NEGATION_BITS = 2.0, 2.0
# A constant says nothing of other values, so it costs more than its code, and most in the head.
_CONSTANT_WEIGHT, _HEAD_CONSTANT_WEIGHT = 1.5, 2.5
_FEW_VALUES, _MOST_THRESHOLDS = 12, 64


class BodyLiteral(NamedTuple):
    """`relation` is an extension's number, for an atom. `joins` has the forms of `arguments`."""

    operation: int
    relation: int
    arguments: tuple[int, ...]

    @property
    def is_recursive(self) -> bool:
        return self.operation == ATOM and self.relation == GOAL


Body = tuple[BodyLiteral, ...]


class Refinements(NamedTuple):
    """Literals that could come next. `openers` has each that introduces variables, by its place
    and with the number of rows that one row is likely to become."""

    literals: list[BodyLiteral]
    encoded: Array
    bits: Array
    openers: list[tuple[int, float]]


class Language:
    def __init__(self, background: Background) -> None:
        self.background, self.head = background, tuple(background.goal.roles)
        self._extensions = background.extensions
        self._choice_bits = math.log2(len(background.given) + 2)
        self.refinements = lru_cache(4096)(self._refinements)
        self._ending_in = lru_cache(4096)(self._literals_ending_in)
        self.length = joins.ARGUMENTS + max(background.width, 2)

    def opened(self, literal: BodyLiteral, roles: Roles) -> tuple[BodyLiteral, Roles]:
        """The literal with its new variables numbered, and the roles of all variables after it."""
        if literal.operation != ATOM:
            return literal, roles
        own, arguments = self._extensions[literal.relation].roles, list(literal.arguments)
        count = len(roles)
        for column, argument in enumerate(literal.arguments):
            if argument == FREE or argument >= count:
                arguments[column], roles = len(roles), (*roles, own[column])
        return literal._replace(arguments=tuple(arguments)), roles

    def encode(self, literal: BodyLiteral, roles: Roles) -> list[int]:
        """As `joins` takes it, when the variables that have these roles have values."""
        arguments = [FREE if argument >= len(roles) else argument for argument in literal.arguments]
        if literal.operation <= NOT:
            extension = self._extensions[literal.relation]
            _, column = min((extension.fan_outs[c], c) for c, a in enumerate(arguments) if a >= 0)
            lead, base = arguments[column], extension.bases[column]
        else:
            sort = roles[max(arguments)].sort
            lead, base = len(sort.codes), sort.first
        encoded = [literal.operation, literal.relation, lead, base, len(arguments), *arguments]
        return encoded + [FREE] * (self.length - len(encoded))

    def decode(self, encoded: Sequence[int]) -> BodyLiteral:
        arguments = encoded[joins.ARGUMENTS :][: encoded[joins.ARITY]]
        return BodyLiteral(encoded[joins.OPERATION], encoded[joins.RELATION], tuple(arguments))

    def bits(self, body: Body) -> float:
        """To write a rule. What the author wrote is free."""
        roles, total = self.head, _RULE_BITS
        for literal in body:
            if literal.operation == ATOM and self._extensions[literal.relation].is_written:
                total = 0.0
            else:
                total += self.literal_bits(literal, roles)
            roles = self.opened(literal, roles)[1]
        return total

    def literal_bits(self, literal: BodyLiteral, roles: Roles) -> float:
        known = [roles[a] for a in literal.arguments if 0 <= a < len(roles)]
        if literal.operation > NOT and len(known) == 1:
            size = max(len(known[0].sort.codes), 1)
            if literal.operation == AT_MOST:
                return 3 + math.log2(min(size, _MOST_THRESHOLDS))
            if known[0].sort.has_gaps and literal.arguments[1] == constant(
                known[0].sort.codes[None]
            ):
                return 3
            is_in_head = literal.arguments[0] < len(self.head)
            weight = _HEAD_CONSTANT_WEIGHT if is_in_head else _CONSTANT_WEIGHT
            return 1 + _NEGATION_BITS * (literal.operation == UNEQUAL) + weight * math.log2(size)
        total = self._choice_bits + _NEGATION_BITS * (literal.operation in (NOT, UNEQUAL))
        total += sum(math.log2(sum(r.sort is role.sort for r in roles)) for role in known)
        if literal.operation <= NOT:
            own = zip(literal.arguments, self._extensions[literal.relation].roles, strict=True)
            total += sum(
                _CONSTANT_WEIGHT * math.log2(len(r.sort.codes)) for a, r in own if a < FREE
            )
            total += math.log2(len(literal.arguments))
        return total

    def connected(self, literals: Iterable[BodyLiteral]) -> Body:
        """In an order that can be run, with variables renumbered and stranded literals left out."""
        pending, body = list(literals), []
        numbers = {variable: variable for variable in range(len(self.head))}

        def is_ready(literal: BodyLiteral) -> bool:
            known = [a in numbers for a in literal.arguments if a >= 0]
            return any(known) if literal.operation == ATOM else all(known)

        while literal := next(filter(is_ready, pending), None):
            pending.remove(literal)
            own = [a if a < 0 else numbers.setdefault(a, len(numbers)) for a in literal.arguments]
            body.append(literal._replace(arguments=tuple(own)))
        return tuple(body)

    def generalisations(self, body: Body) -> Iterator[Body]:
        """The rule with each literal left out in turn, but for what the author wrote."""
        for i, literal in enumerate(body):
            if not (literal.operation == ATOM and self._extensions[literal.relation].is_written):
                yield self.connected(body[:i] + body[i + 1 :])

    def unbound(self, body: Body) -> list[int]:
        """The head's variables to which the rule gives no value."""
        bound = {a for literal in body if literal.operation == ATOM for a in literal.arguments}
        for left, right in (literal.arguments for literal in body if literal.operation == EQUAL):
            if right < FREE or {left, right} & bound:
                bound |= {left, right}
        return [variable for variable in range(len(self.head)) if variable not in bound]

    def _refinements(self, roles: Roles, first: int, is_recursive: bool) -> Refinements:
        """Those that use a variable from `first` on."""
        parts = [self._ending_in(roles[: v + 1], is_recursive) for v in range(first, len(roles))]
        literals = [literal for part in parts for literal in part.literals]
        openers, start = [], 0
        for part in parts:
            openers += [(start + i, growth) for i, growth in part.openers]
            start += len(part.literals)
        encoded, bits = ([part[field] for part in parts] for field in (1, 2))
        return Refinements(literals, np.concatenate(encoded), np.concatenate(bits), openers)

    def _literals_ending_in(self, roles: Roles, is_recursive: bool) -> Refinements:
        literals = list(self._comparisons(roles))
        for number, extension in enumerate(self._extensions):
            if is_recursive if number == GOAL else not extension.is_written:
                literals += self._atoms(number, extension, roles)
        openers = [
            (i, min(f for f, a in zip(fans, one.arguments, strict=True) if a >= 0))
            for i, one in enumerate(literals)
            if one.operation == ATOM and FREE in one.arguments
            for fans in [self._extensions[one.relation].fan_outs]
        ]
        encoded = np.array(
            [n for literal in literals for n in self.encode(literal, roles)], np.int64
        )
        bits = np.array([self.literal_bits(literal, roles) for literal in literals], float)
        return Refinements(literals, encoded, bits, openers)

    def _comparisons(self, roles: Roles) -> Iterator[BodyLiteral]:
        last, own = len(roles) - 1, roles[-1]
        if own.takes_constants:
            yield from (
                BodyLiteral(test, -1, (last, FREE))
                for test in (EQUAL, UNEQUAL)[: 1 + _is_total(own)]
            )
        if own.sort.has_gaps:
            gap = constant(own.sort.codes[None])
            yield from (BodyLiteral(test, -1, (last, gap)) for test in (EQUAL, UNEQUAL))
        if own.is_ordered and not own.is_identifier:
            yield from (BodyLiteral(AT_MOST, -1, pair) for pair in ((last, FREE), (FREE, last)))
        for v, other in enumerate(roles[:-1]):
            if other.sort is own.sort and _is_total(own):
                yield from (BodyLiteral(test, -1, (v, last)) for test in (EQUAL, UNEQUAL))
            is_alike = other.type == own.type and other.is_identifier == own.is_identifier
            if own.is_ordered and is_alike:
                for test, pair in itertools.product((LESS, AT_MOST), ((v, last), (last, v))):
                    yield BodyLiteral(test, -1, pair)

    def _atoms(self, number: int, extension: Extension, roles: Roles) -> Iterator[BodyLiteral]:
        width, last = len(extension.roles), len(roles) - 1
        fitting = [
            [v for v, role in enumerate(roles) if role.sort is own.sort and own.sort.is_joinable]
            for own in extension.roles
        ]
        usable = [c for c in range(width) if fitting[c]]
        if not any(last in fitting[c] for c in usable):
            return
        for count in [width] if number == GOAL else range(1, 3 if width >= WIDE else WIDE):
            for columns in itertools.combinations(usable, count):
                fan_out = min(extension.fan_outs[c] for c in columns)
                if width >= WIDE and fan_out > 20 * min(extension.fan_outs):
                    continue
                for chosen in itertools.product(*(fitting[c] for c in columns)):
                    if last in chosen and len(set(chosen)) == count:
                        bound = dict(zip(columns, chosen, strict=True))
                        yield from self._forms(number, [bound.get(c, FREE) for c in range(width)])

    def _forms(self, number: int, arguments: list[int]) -> Iterator[BodyLiteral]:
        """The atom, and its negations. A constant gets into an atom through a test for equality."""
        if number != GOAL or arguments != [*range(len(arguments))]:
            yield BodyLiteral(ATOM, number, tuple(arguments))
        if number == GOAL:
            return
        yield BodyLiteral(NOT, number, tuple(arguments))
        extension = self._extensions[number]
        is_single = any(
            f == 1 for f, a in zip(extension.fan_outs, arguments, strict=True) if a >= 0
        )
        for c, role in enumerate(extension.roles if not is_single else ()):
            if (
                arguments[c] == FREE
                and role.takes_constants
                and len(role.sort.codes) <= _FEW_VALUES
            ):
                for value, code in role.sort.codes.items():
                    if value is not None:
                        fixed = (*arguments[:c], constant(code), *arguments[c + 1 :])
                        yield BodyLiteral(NOT, number, fixed)


def _is_total(role: Role) -> bool:
    """Whether `=` and `!=` are each other's opposites, as they are not for a missing value."""
    first = next(iter(role.sort.codes), None)
    return first is not None and first == first
