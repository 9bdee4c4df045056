"""Laying out the executor's instructions, lists and registers. Knows nothing of rules."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.kernel.logic.check.rules import Relation, Rule
from kosumi.kernel.logic.syntax.tree import Value
from kosumi.kernel.logic.vm import executor


@dataclass(eq=False)
class Label:
    pc: int = -1


class Store(NamedTuple):
    """A table that code uses: a relation's rows, the keys asked of it, or an aggregate's values."""

    owner: Hashable
    width: int
    key_width: int
    is_asked: bool = False

    @classmethod
    def of(cls, relation: Relation) -> "Store":
        return cls(relation, len(relation.types), relation.key_width)

    @classmethod
    def asked_of(cls, relation: Relation) -> "Store":
        return cls(relation, relation.inputs, relation.inputs, is_asked=True)


class Link(NamedTuple):
    """The address of a store's table, or with `columns` of an index on them."""

    store: Store
    columns: tuple[int, ...] | None = None
    primary: bool = False


@dataclass(frozen=True)
class Site:
    """The rule that an instruction comes from, and the registers of the variables bound there."""

    rule: Rule
    variables: dict[str, int]


@dataclass(eq=False)
class Unit:
    """Code that any run can execute, once it has filled in the constants and links.

    `written` are the stores that it derives rows for.
    """

    code: Array = field(default_factory=lambda: np.empty(0))
    registers: int = executor.FIRST_REGISTER
    constants: dict[tuple[str, Value], int] = field(default_factory=dict)
    links: dict[Link, int] = field(default_factory=dict)
    asked: list[Relation] = field(default_factory=list)
    written: list[Store] = field(default_factory=list)
    sites: dict[int, Site] = field(default_factory=dict)
    widest: int = 0


Operand = int | Label | Sequence[int]


class Assembler:
    def __init__(self) -> None:
        self.unit = Unit()
        self.site: Site | None = None
        self._instructions: list[list[Operand]] = []

    def registers(self, count: int = 1) -> int:
        self.unit.registers += count
        return self.unit.registers - count

    def constant(self, type_: str, value: Value) -> int:
        if (type_, value) not in self.unit.constants:
            self.unit.constants[type_, value] = self.registers()
        return self.unit.constants[type_, value]

    def link(self, link: Link) -> int:
        if link not in self.unit.links:
            self.unit.links[link] = self.registers()
            self.unit.widest = max(self.unit.widest, link.store.width)
        return self.unit.links[link]

    def add(self, operation: int, *operands: Operand, fail: Label | None = None) -> None:
        if self.site:
            self.unit.sites[self._pc] = self.site
        padding = [0] * (executor.INSTRUCTION - 2 - len(operands))
        self._instructions.append([operation, *operands, *padding, fail or 0])

    def place(self, label: Label | None = None) -> Label:
        label = label or Label()
        label.pc = self._pc
        return label

    @property
    def _pc(self) -> int:
        return len(self._instructions) * executor.INSTRUCTION

    def finish(self) -> Unit:
        self.add(executor.HALT)
        words: list[int] = []
        lists: list[int] = []
        for operand in (operand for instruction in self._instructions for operand in instruction):
            if isinstance(operand, Label):
                words.append(operand.pc)
            elif isinstance(operand, int):
                words.append(operand)
            else:
                words.append(self._pc + len(lists))
                lists += [len(operand), *operand]
        self.unit.code = np.array(words + lists, np.int64)
        return self.unit
