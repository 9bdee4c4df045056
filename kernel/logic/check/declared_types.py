"""Declared types: their primitives, and whether one lies within another."""

from collections.abc import Iterable, Iterator

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, did_you_mean, error
from kosumi.kernel.logic.check.functors import ANY
from kosumi.kernel.logic.check.rules import SAME, Rule, Test, atoms, with_aliases
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import TypeDeclaration, Variable, variables


class Types:
    def __init__(self) -> None:
        self._declared: dict[str, TypeDeclaration] = {}

    def add(self, declaration: TypeDeclaration) -> None:
        name = declaration.name
        if name.name in ANY or self._declared.setdefault(name.name, declaration) is not declaration:
            raise error(Code.DUPLICATE_NAME, name.place, f"the type '{name.name}' already exists")

    def primitive(self, type_name: Variable, within: tuple[str, ...] = ()) -> str:
        """One of the four primitives, or `degree`."""
        name = type_name.name
        if name in within:
            cause = f"the type '{name}' is defined in terms of itself"
            raise error(Code.BAD_DECLARATION, type_name.place, cause)
        if name in self._declared:
            found = {self.primitive(m, (*within, name)) for m in self._declared[name].members}
            if len(found) > 1:
                cause = f"the type '{name}' mixes {' and '.join(sorted(found))}"
                raise error(Code.WRONG_TYPE, self._declared[name].name.place, cause)
            return found.pop()
        if name not in (*ANY, tree.DEGREE):
            hint = did_you_mean(name, [*ANY, tree.DEGREE, *self._declared])
            raise error(Code.UNKNOWN_NAME, type_name.place, f"unknown type '{name}'", hint)
        return name

    def check(self, rule: Rule) -> Iterator[Diagnostic]:
        """For a typed rule: each variable of the head must lie within its column's type."""
        tests = [c for c in rule.body if isinstance(c, Test)]
        sides = [side for test in tests for side in (test.left, test.right)]
        arguments = [term for atom in atoms(rule.body) for term in atom.arguments]
        for variable in variables(*rule.head, *sides, *arguments):
            if variable.cast:
                self.primitive(variable.cast)
        if not self._declared:
            return
        for term, wanted in zip(rule.head, rule.relation.declared_types, strict=True):
            if not isinstance(term, Variable) or term.cast:
                continue
            same = with_aliases([term.name], rule.body)
            found = [
                type_
                for atom in atoms(rule.body)
                if not atom.negated and not atom.relation.compute
                for use, type_ in zip(atom.arguments, atom.relation.declared_types, strict=True)
                if isinstance(use, Variable) and use.name in same and not use.cast
            ]
            if found and not _is_recast(same, tests) and not self._meet_within(found, wanted):
                cause = f"'{term.name}' has the type {found[0]}, which is not within {wanted}"
                hint = f"relabel it with as({term.name}, {wanted})"
                yield Diagnostic(Code.WRONG_TYPE, term.place, cause, hint)

    def _meet_within(self, types: list[str], wanted: str) -> bool:
        """Whether a value that has all the types has the wanted one."""
        parts = {part for type_ in types for part in self._parts(type_)}
        shared = [part for part in parts if all(self._within(part, type_) for type_ in types)]
        if not shared:
            return any(all(self._within(p, wanted) for p in self._parts(t)) for t in types)
        return all(self._within(part, wanted) for part in shared)

    def _parts(self, name: str) -> set[str]:
        """The primitives and subtypes that a type is the union of."""
        declaration = self._declared.get(name)
        if declaration is None:
            return {tree.FLOAT if name == tree.DEGREE else name}
        if declaration.is_subtype:
            return {name}
        return {part for member in declaration.members for part in self._parts(member.name)}

    def _within(self, part: str, type_: str) -> bool:
        if part in self._parts(type_):
            return True
        bases = self._parts(self._declared[part].members[0].name) if part in self._declared else ()
        return bool(bases) and all(self._within(base, type_) for base in bases)


def _is_recast(same: set[str], tests: Iterable[Test]) -> bool:
    sides = (side for t in tests if t.operator in ("=", SAME) for side in (t.left, t.right))
    return any(isinstance(side, Variable) and side.name in same and side.cast for side in sides)
