"""The stage that puts a copy of a component's statements in place of each `.init`.

In the copy for `.init a = C`, what `C` and its bases declare is named `a.…`. Any other name means
what it does around the `.init`.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from kosumi.base.codes import Code
from kosumi.base.containers import nearest_first, reachable
from kosumi.base.errors import KosumiError, did_you_mean, error
from kosumi.base.limits import check_time
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.syntax import renaming, tree
from kosumi.kernel.logic.syntax.renaming import INSTANCE, RELATION, TYPE
from kosumi.kernel.logic.syntax.tree import ComponentStart, ComponentType, Statement, Variable

MAX_DEPTH, MAX_INSTANCES, MAX_STATEMENTS = 100, 20_000, 500_000
_OF_COMPONENTS = {ComponentStart, tree.ComponentEnd, tree.Instantiation, tree.Override}
_Arguments = Mapping[str, str]  # By the names of a component's parameters.


@dataclass(eq=False)
class _Component:
    """The whole program is one too, with nothing around it."""

    start: ComponentStart | None
    around: "_Component | None"
    statements: list[Statement] = field(default_factory=list)
    inner: dict[str, "_Component"] = field(default_factory=dict)
    overrides: dict[str, Variable] = field(default_factory=dict)

    @property
    def bases(self) -> tuple[ComponentType, ...]:
        return self.start.bases if self.start else ()

    @property
    def parameters(self) -> list[str]:
        return [name.name for name in self.start.type.arguments] if self.start else []

    def find(self, name: str, arguments: _Arguments, seen: set[object]) -> "_Component | None":
        """The component of this name that is inside this one, inside its bases, or around it."""
        if name in self.inner or not self.around or (self, name) in seen:
            return self.inner.get(name)
        seen.add((self, name))
        for base in self.bases:
            meant = self.around.find(
                arguments.get(base.name.name, base.name.name), arguments, set()
            )
            if meant and (found := meant.find(name, arguments, seen)):
                return found
        return self.around.find(name, arguments, seen)


@dataclass(eq=False)
class _Instance:
    """`declared` are the kinds and names of what it and its own instances declare."""

    name: str
    around: "_Instance | None"
    declared: set[tuple[str, str]] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)

    def qualified(self, kind: str, name: str) -> str:
        is_imported = kind == RELATION and any(f"{name}.".startswith(f"{a}.") for a in self.imports)
        if is_imported or (kind, name) in self.declared:
            name = f"{self.name}.{name}"
        return self.around.qualified(kind, name) if self.around else name


def instantiate_components(loading: Loading) -> None:
    if _OF_COMPONENTS.isdisjoint(map(type, loading.statements)):
        return
    program, problems = _nested(loading), len(loading.problems)
    _check_names(loading, program)
    components = nearest_first(program.inner.values(), lambda one: one.inner.values())
    for component in components:
        with loading.collecting():
            _check(component)
    loading.statements, copier = [], _Copier()
    for statement in program.statements:
        if not isinstance(statement, tree.Instantiation):
            loading.statements.append(statement)
            continue
        if len(loading.problems) == problems:
            with loading.collecting():
                for written, copy in copier.copies(statement, program):
                    loading.copies.setdefault(id(written), []).append(copy)
                    loading.statements += [copy] * (type(copy) not in _OF_COMPONENTS)
        if len(loading.problems) > problems:
            loading.broken.add(statement.name.name)
    for component in components if loading.recovers else ():
        _copy_for_an_editor(loading, component, copier)


def _copy_for_an_editor(loading: Loading, component: _Component, copier: "_Copier") -> None:
    """What has no instance gets one that is no part of the program, so that its names resolve."""
    is_copied = all(id(statement) in loading.copies for statement in component.statements)
    if component.start and component.around and not is_copied:
        type_ = component.start.type
        with suppress(KosumiError):
            for written, copy in copier.copies(
                tree.Instantiation(type_.name, type_), component.around
            ):
                loading.copies.setdefault(id(written), [copy])


def _nested(loading: Loading) -> _Component:
    program = component = _Component(None, None)
    depth = 0
    for s in loading.statements:
        with loading.collecting():
            if isinstance(s, ComponentStart):
                name, siblings = s.type.name, component.inner
                component, depth = _Component(s, component), depth + 1
                if siblings.setdefault(name.name, component) is not component and depth == 1:
                    cause = f"the component '{name.name}' already exists"
                    raise error(Code.DUPLICATE_NAME, name.place, cause)
            elif isinstance(s, tree.ComponentEnd):
                if not component.around:
                    raise error(Code.SYNTAX_ERROR, s.place, "this '}' closes no component")
                component, depth = component.around, depth - 1
            elif isinstance(s, tree.Override):
                if not depth:
                    cause = ".override stands only in a component"
                    raise error(Code.SYNTAX_ERROR, s.relation.place, cause)
                component.overrides[s.relation.name] = s.relation
                component.statements.append(s)
            elif depth and isinstance(s, tree.FunctorDeclaration | tree.Pragma):
                place = s.place if isinstance(s, tree.Pragma) else s.name.place
                cause = "a functor or a pragma belongs to the whole program"
                raise error(Code.SYNTAX_ERROR, place, cause, "move it out of the component")
            else:
                component.statements.append(s)
        if depth > MAX_DEPTH and isinstance(s, ComponentStart):
            raise _past_limit(s.type, f"components are nested more than {MAX_DEPTH} deep")
    if component.start and not any(one.code == Code.SYNTAX_ERROR for one in loading.problems):
        place = component.start.type.name.place
        loading.problems += error(Code.SYNTAX_ERROR, place, "this component has no '}'").diagnostics
    return program


def _check_names(loading: Loading, program: _Component) -> None:
    taken = {
        n.name: n
        for s in program.statements
        for kind, n in renaming.declared(s)
        if kind != INSTANCE
    }
    instances = [s.name for s in program.statements if isinstance(s, tree.Instantiation)]
    for name in [*(c.start.type.name for c in program.inner.values() if c.start), *instances]:
        if (first := taken.setdefault(name.name, name)) is not name:
            cause = f"'{name.name}' is already declared at {first.place}"
            loading.problems += error(Code.DUPLICATE_NAME, name.place, cause).diagnostics


def _check(component: _Component) -> None:
    """All that can be told without its arguments, whether or not it has an instance."""

    def bases(of: _Component) -> list[_Component]:
        known = (base for base in of.bases if base.name.name not in of.parameters)
        return [_meant(base, of.around or of, {})[0] for base in known]

    assert component.start
    ancestors = reachable(bases(component), bases)
    if component in ancestors:
        name = component.start.type.name
        raise error(Code.BAD_CYCLE, name.place, f"'{name.name}' inherits from itself")
    if all(len(bases(one)) == len(one.bases) for one in (component, *ancestors)):
        for s in component.statements:
            if isinstance(s, tree.Instantiation) and s.type.name.name not in component.parameters:
                _meant(s.type, component, {})
    for owner in (component, *ancestors) if component.overrides else ():
        for s in (s for s in owner.statements if isinstance(s, tree.Declaration)):
            for name in filter(None, (component.overrides.get(one.name) for one in s.names)):
                if owner is component:
                    cause = f"'{name.name}' is not inherited, so it cannot be overridden"
                    raise error(Code.BAD_DECLARATION, name.place, cause)
                if "overridable" not in s.qualifiers:
                    hint = f"write overridable after its declaration at {s.names[0].place}"
                    cause = f"'{name.name}' cannot be overridden"
                    raise error(Code.BAD_DECLARATION, name.place, cause, hint)


def _meant(
    type_: ComponentType, scope: _Component, arguments: _Arguments
) -> tuple[_Component, _Arguments]:
    """The component, and its own arguments."""
    name, *given = (arguments.get(n.name, n.name) for n in (type_.name, *type_.arguments))
    if not (component := scope.find(name, arguments, set())):
        known = [
            n for one in reachable([scope], lambda c: filter(None, [c.around])) for n in one.inner
        ]
        cause = f"unknown component '{name}'"
        raise error(Code.UNKNOWN_NAME, type_.name.place, cause, did_you_mean(name, known))
    if len(given) != len(parameters := component.parameters):
        cause = f"'{name}' has {len(parameters)} parameters, not {len(given)}"
        raise error(Code.WRONG_ARITY, type_.name.place, cause)
    return component, dict(zip(parameters, given, strict=True))


# A statement as written, what is left of it after overriding, and what its names mean.
_Uncopied = tuple[Statement, Statement, _Arguments, _Instance]


class _Copier:
    """Gathers the statements of instances. They can be copied only when all have been seen, since
    a name may be declared further down."""

    def __init__(self) -> None:
        self._instances = self._statements = 0

    def copies(
        self, init: tree.Instantiation, scope: _Component
    ) -> list[tuple[Statement, Statement]]:
        """Each statement of the instance as it is written, and its copy."""
        return [(one[0], _copy(*one[1:])) for one in self._instance(init, scope, {}, None, 0)]

    def _instance(
        self,
        init: tree.Instantiation,
        scope: _Component,
        arguments: _Arguments,
        around: _Instance | None,
        depth: int,
    ) -> list[_Uncopied]:
        instance, name = _Instance(init.name.name, around), init.name.name
        found = self._content(init.type, scope, arguments, instance, set(), depth)
        if around:
            around.declared |= {(kind, f"{name}.{own}") for kind, own in instance.declared}
            around.imports |= {f"{name}.{alias}" for alias in instance.imports}
        return found

    def _content(
        self,
        type_: ComponentType,
        scope: _Component,
        given: _Arguments,
        instance: _Instance,
        overridden: set[str],
        depth: int,
    ) -> list[_Uncopied]:
        component, arguments = _meant(type_, scope, given)
        self._count(type_, len(component.statements), depth)
        found, above = [], overridden | component.overrides.keys()
        for base in component.bases:
            around = component.around or component
            found += self._content(base, around, arguments, instance, above, depth + 1)
        kept: Statement | None = None
        for s in component.statements:
            if isinstance(s, tree.QueryPlan) and not kept:  # Its rule was overridden.
                continue
            if isinstance(s, tree.Instantiation):
                found += self._instance(s, component, arguments, instance, depth + 1)
            if kept := _not_overridden(s, overridden):
                found.append((s, kept, arguments, instance))
                for kind, name in renaming.declared(s):
                    instance.declared.add((kind, _bound(kind, name.name, arguments)))
                if isinstance(s, tree.Import):
                    instance.imports.add(s.name)
        return found

    def _count(self, type_: ComponentType, statements: int, depth: int) -> None:
        check_time(type_.name.place)
        self._instances, self._statements = self._instances + 1, self._statements + statements
        if depth >= MAX_DEPTH:
            cause = f"instances are nested more than {MAX_DEPTH} deep"
            raise _past_limit(type_, cause, f"does '{type_.name.name}' come to hold itself?")
        if self._instances > MAX_INSTANCES:
            raise _past_limit(type_, f"components are copied more than {MAX_INSTANCES:,} times")
        if self._statements > MAX_STATEMENTS:
            raise _past_limit(type_, f"instances have more than {MAX_STATEMENTS:,} statements")


def _past_limit(type_: ComponentType, cause: str, hint: str = "") -> KosumiError:
    return error(Code.PAST_LIMIT, type_.name.place, cause, hint)


def _not_overridden(statement: Statement, overridden: set[str]) -> Statement | None:
    """Overriding the name of an instance overrides all of its relations."""
    if not overridden or not isinstance(statement, tree.Clause | tree.Subsumption):
        return statement
    heads = tuple(h for h in statement.heads if h.name.partition(".")[0] not in overridden)
    if not heads or isinstance(statement, tree.Subsumption):
        return statement if heads else None
    return replace(statement, heads=heads)


def _bound(kind: str, name: str, arguments: _Arguments) -> str:
    return arguments.get(name, name) if kind == TYPE else name


def _copy(statement: Statement, arguments: _Arguments, instance: _Instance) -> Statement:
    def meant(kind: str, name: str) -> str:
        new = instance.qualified(kind, _bound(kind, name, arguments))
        if new == name and kind == TYPE and name.endswith("?"):
            return meant(kind, name[:-1]) + "?"
        return new

    return renaming.renamed(statement, meant)
