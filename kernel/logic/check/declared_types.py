"""Declared types: what each is stored as, and whether one lies within another."""

from collections.abc import Iterator
from functools import cache

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, did_you_mean, error
from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.column_types import (
    DURATION,
    MOST_BRANCHES,
    TIME,
    Compound,
    Constructor,
    Nullable,
    nullable,
)
from kosumi.kernel.logic.check.functors import ANY
from kosumi.kernel.logic.check.rules import Rule, Test
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import (
    AdtDeclaration,
    Call,
    RecordDeclaration,
    Term,
    TypeDeclaration,
    Variable,
)

_BUILT_IN = (*ANY, tree.DEGREE, TIME, DURATION)


class Types:
    """`branches` has the data type of each `$Branch`. Unless they `are_strict`, subtypes mix."""

    def __init__(self) -> None:
        self.are_strict = True
        self.branches: dict[str, Compound] = {}
        self._declared: dict[str, tree.AnyTypeDeclaration] = {}
        self._primitives: dict[str, str] = {}
        self._parts, self._within = cache(self._find_parts), cache(self._lies_within)

    def add(self, declaration: tree.AnyTypeDeclaration) -> None:
        name = declaration.name
        if name.name in ANY or name.name in self._declared:
            raise error(Code.DUPLICATE_NAME, name.place, f"the type '{name.name}' already exists")
        self._declared[name.name] = declaration
        if not isinstance(declaration, TypeDeclaration):
            self._primitives[name.name] = Compound(name.name)

    def complete(self, declaration: tree.AnyTypeDeclaration) -> None:
        """Check one that was added, once all have been: a record may hold itself."""
        type_ = self.primitive(declaration.name)
        if not isinstance(type_, Compound) or self._declared[str(type_)] is not declaration:
            return
        if isinstance(declaration, RecordDeclaration):
            type_.constructors[tree.RECORD] = self._constructor(tree.RECORD, 0, declaration)
        elif isinstance(declaration, AdtDeclaration):
            if len(declaration.branches) > MOST_BRANCHES:
                cause = f"'{type_}' has more than {MOST_BRANCHES:,} branches"
                raise error(Code.PAST_LIMIT, declaration.name.place, cause)
            found = {}
            for tag, branch in enumerate(sorted(declaration.branches, key=lambda b: b.name.name)):
                name = tree.BRANCH + branch.name.name
                if name in self.branches:
                    cause = f"'{name[1:]}' is already a branch of {self.branches[name]}"
                    raise error(Code.DUPLICATE_NAME, branch.name.place, cause)
                found[name] = self._constructor(name, tag, branch)
                self.branches[name] = type_
            type_.constructors |= found

    def _constructor(self, name: str, tag: int, declaration: RecordDeclaration) -> Constructor:
        fields = tuple(field for field, _ in declaration.fields)
        for field, type_name in declaration.fields:
            if fields.count(field) > 1 and name == tree.RECORD:
                cause = f"'{declaration.name.name}' has two fields named '{field}'"
                raise error(Code.DUPLICATE_NAME, type_name.place, cause)
            if isinstance(self.primitive(type_name), Nullable):
                cause = "only a relation's column can be missing, not a field"
                hint = "use a data type with a branch for each case"
                raise error(Code.BAD_DECLARATION, type_name.place, cause, hint)
        names = [type_name for _, type_name in declaration.fields]
        types, written = tuple(map(self.stored, names)), tuple(one.name for one in names)
        return Constructor(name, tag, fields, types, written)

    def stored(self, type_name: Variable) -> str:
        type_ = self.primitive(type_name)
        return tree.FLOAT if type_ == tree.DEGREE else type_

    def primitive(self, type_name: Variable, within: tuple[str, ...] = ()) -> str:
        """The built-in type, record or data type behind a name. `degree` is one."""
        if type_name.name not in self._primitives:
            self._primitives[type_name.name] = self._resolved(type_name, within)
        return self._primitives[type_name.name]

    def _resolved(self, type_name: Variable, within: tuple[str, ...]) -> str:
        name, place = type_name.name, type_name.place
        if name in within:
            cause = f"the type '{name}' is defined in terms of itself"
            raise error(Code.BAD_DECLARATION, place, cause)
        if isinstance(declaration := self._declared.get(name), TypeDeclaration):
            found = {self.primitive(member, (*within, name)) for member in declaration.members}
            place, type_ = declaration.name.place, min(found)
            if len(found) > 1:
                cause = f"the type '{name}' mixes {' and '.join(sorted(found))}"
                raise error(Code.WRONG_TYPE, place, cause)
            if self._is_record(type_) and declaration.is_subtype:
                cause, hint = "a record type has no subtypes", f"write .type {name} = {type_}"
                raise error(Code.BAD_DECLARATION, place, cause, hint)
            return type_
        if name.endswith("?") and name != "?":
            type_ = self.primitive(Variable(name[:-1], place), within)
            if type_ == tree.DEGREE:
                raise error(Code.BAD_DECLARATION, place, "a degree cannot be missing", "use float?")
            if self._is_record(type_):
                cause, hint = "a record cannot be missing", "leave out the '?', and use nil"
                raise error(Code.BAD_DECLARATION, place, cause, hint)
            return nullable(type_)
        if name not in _BUILT_IN:
            hint = did_you_mean(name, [*_BUILT_IN, *self._declared])
            raise error(Code.UNKNOWN_NAME, place, f"unknown type '{name}'", hint)
        return name

    def _is_record(self, type_: str) -> bool:
        declaration = self._declared.get(str(type_))
        return isinstance(type_, Compound) and isinstance(declaration, RecordDeclaration)

    def check(self, rule: Rule, untyped: Rule) -> Iterator[Diagnostic]:
        """Each variable of the head must lie within its column's type."""
        columns = [
            (term, wanted)
            for term, wanted in zip(rule.head, rule.relation.declared_types, strict=True)
            if wanted.removesuffix("?") in self._declared or wanted in self._declared
        ]
        uses, compared = _uses(rule) if columns else ([], [])
        uses += [(name, "") for name in _relabelled(untyped)] if columns else []
        for term, wanted in columns:
            term = _without_some(term)
            if not isinstance(term, Variable) or term.cast:
                continue
            same = rules.with_aliases([term.name], compared)
            found = [type_ for name, type_ in uses if name in same]
            if found and all(found) and not self._meet_within(found, wanted):
                cause = f"'{term.name}' has the type {found[0]}, which is not within {wanted}"
                hint = f"relabel it with as({term.name}, {wanted.removesuffix('?')})"
                yield Diagnostic(Code.WRONG_TYPE, term.place, cause, hint)

    def _meet_within(self, types: list[str], wanted: str) -> bool:
        """Whether a value that has all the types has the wanted one."""
        parts = {part for type_ in types for part in self._parts(type_)}
        shared = [part for part in parts if all(self._within(part, type_) for type_ in types)]
        if not shared:
            return any(all(self._within(p, wanted) for p in self._parts(t)) for t in types)
        return all(self._within(part, wanted) for part in shared)

    def _find_parts(self, name: str) -> set[str]:
        """The primitives and subtypes that a type is the union of."""
        declaration = self._declared.get(name)
        if declaration is None and name.endswith("?"):
            return self._parts(name[:-1])
        if declaration is None:
            return {tree.FLOAT if name == tree.DEGREE else name}
        if not isinstance(declaration, TypeDeclaration) or declaration.is_subtype:
            return {name}
        return {part for member in declaration.members for part in self._parts(member.name)}

    def _lies_within(self, part: str, type_: str) -> bool:
        if part in self._parts(type_):
            return True
        declaration = self._declared.get(part)
        return isinstance(declaration, TypeDeclaration) and all(
            self._within(base, type_) for base in self._parts(declaration.members[0].name)
        )


def _without_some(term: Term) -> Term:
    return term.arguments[0] if isinstance(term, Call) and term.name == rules.SOME else term


def _uses(rule: Rule) -> tuple[list[tuple[str, str]], list[Test]]:
    """The declared type of each place where a variable stands, and as equalities the
    comparisons, whose sides have one type."""
    places: list[tuple[Term, str]] = []
    compared, terms = [], list(rule.head)
    for c in rules.nested(rule.body):
        if isinstance(c, rules.Atom) and not c.negated and not c.relation.compute:
            places += zip(c.arguments, c.relation.declared_types, strict=False)
        elif isinstance(c, Test):
            sides = tree.parts(c.left) if c.operator == rules.HOLDS else (c.left, c.right)
            compared.append(Test("=", sides[0], _without_some(sides[-1]), c.place))
            terms += sides
    for term in terms:
        terms += tree.parts(term)
        if isinstance(term, Call) and term.functor:
            places += zip(term.arguments, term.functor.declared_types, strict=False)
        elif isinstance(term, Call) and term.name in getattr(term.type, "constructors", ()):
            assert isinstance(term.type, Compound)
            declared = term.type.constructors[term.name].declared_types
            places += zip(term.arguments, declared, strict=True)
    return [(v.name, type_) for v, type_ in places if type(v) is Variable and not v.cast], compared


def _relabelled(untyped: Rule) -> Iterator[str]:
    """The variables that take their type from a cast, an aggregate or the user's functor."""
    results = rules.results(rules.nested(untyped.body))
    for test in (c for c in rules.nested(untyped.body) if isinstance(c, Test)):
        for side, other in ((test.left, test.right), (test.right, test.left)):
            if isinstance(side, Variable):
                has_own_type = side.cast is not None or side.name in results
            else:
                has_own_type = isinstance(side, Call) and side.name.startswith((rules.CAST, "@"))
            if has_own_type and isinstance(other, Variable):
                yield other.name
