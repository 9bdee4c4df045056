"""The stages that declare types, relations and functors, and check the directives."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import Place, did_you_mean, error
from kosumi.base.limits import check_time
from kosumi.kernel.logic.check.clauses import unknown
from kosumi.kernel.logic.check.column_types import Compound
from kosumi.kernel.logic.check.functors import REGISTERING
from kosumi.kernel.logic.check.io_options import check_options
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.check.rules import INLINE, Relation
from kosumi.kernel.logic.check.user_functors import annotated_types, user_functor
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import Directive

_IO_QUALIFIERS = ("input", "output", "printsize")


def declare_types(loading: Loading) -> None:
    loading.types.are_strict = not loading.pragmas("legacy")
    declarations = [s for s in loading.statements if isinstance(s, tree.AnyTypeDeclaration)]
    for declaration in declarations:
        with loading.collecting():
            loading.types.add(declaration)
    for declaration in declarations:
        with loading.collecting():
            loading.types.complete(declaration)


def declare_relations(loading: Loading) -> None:
    """Those of `.decl` and of `.import`, and the directives, all in their written order."""
    imports: set[tuple[Path, str]] = set()
    limits = {limit.relation.name: limit for limit in loading.each(tree.SizeLimit)}
    for statement in loading.statements:
        if isinstance(statement, tree.Clause):
            continue
        if isinstance(statement, tree.Declaration):
            with loading.collecting(*(name.name for name in statement.names)):
                _declare(loading, statement, limits)
        elif isinstance(statement, tree.Import):
            path = Path(statement.place.file).parent / statement.path
            if (path.absolute(), statement.name) not in imports:
                imports.add((path.absolute(), statement.name))
                with loading.collecting(statement.name):
                    _import(loading, path, statement)
                check_time(statement.place)
        elif isinstance(statement, Directive):
            loading.program.directives.append(statement)
    for name, limit in limits.items():
        if name not in loading.program.relations and name not in loading.broken:
            problem = unknown(name, limit.relation.place, loading.program.relations)
            loading.problems += problem.diagnostics


def declare_functors(loading: Loading) -> None:
    """Those of `.functor`, and then the functions that declare themselves by their annotations."""
    for declaration in loading.each(tree.FunctorDeclaration):
        with loading.collecting(f"@{declaration.name.name}"):
            _declare_functor(loading, declaration)
    file = Place(str(loading.path))
    for name, function in (loading.functions or {}).items():
        if f"@{name}" not in {*loading.functors, *loading.broken}:
            with loading.collecting(f"@{name}"):
                types = annotated_types(name, function, file)
                loading.functors[f"@{name}"] = user_functor(name, function, types, file)


def mark_inline_relations(loading: Loading) -> None:
    """Substituting a relation that keeps only some of its rows would lose that choice."""
    program, clauses = loading.program, loading.each(tree.Clause)
    defined = {head.name for clause in clauses if clause.body for head in clause.heads}
    defined -= {subsumption.dominated.name for subsumption in loading.each(tree.Subsumption)}
    marked = (r for r in program.relations.values() if INLINE in r.qualifiers and r.name in defined)
    program.inline = {
        r
        for r in marked
        if not (r.graded or r.choice_domains or r.lattice_columns or r.size_limit is not None)
    } - program.links.keys()


def check_directives(loading: Loading) -> None:
    relations = loading.program.relations
    for directive in loading.program.directives:
        relation = relations.get(directive.relation)
        if directive.relation in loading.broken:
            continue
        with loading.collecting():
            if relation is None:
                raise unknown(directive.relation, directive.place, relations)
            if relation.compute or INLINE in relation.qualifiers:
                kind = "computed on demand" if relation.compute else "inline"
                cause = f"'{relation.name}' is {kind}, so it has no {directive.kind}"
                hint = "use it in a rule for a relation of your own"
                raise error(Code.BAD_DIRECTIVE, directive.place, cause, hint)
            check_options(directive, relation)


def _declare(
    loading: Loading, declaration: tree.Declaration, limits: Mapping[str, tree.SizeLimit]
) -> None:
    declared = [type_name for _, type_name in declaration.columns]
    degrees = [loading.types.primitive(type_name) == tree.DEGREE for type_name in declared]
    if any(degrees[:-1]):
        cause, hint = "only the last column can be a degree", "use float for the others"
        raise error(Code.BAD_DECLARATION, declared[degrees.index(True)].place, cause, hint)
    columns = tuple(column for column, _ in declaration.columns)
    for key in (key for domain in declaration.choice_domains for key in domain):
        if key.name not in columns:
            cause, hint = f"there is no column '{key.name}'", did_you_mean(key.name, columns)
            raise error(Code.UNKNOWN_NAME, key.place, cause, hint)
    domains = [sorted({columns.index(k.name) for k in d}) for d in declaration.choice_domains]
    for name in declaration.names:
        relation = Relation(
            name.name,
            columns,
            tuple(map(loading.types.stored, declared)),
            name.place,
            graded=any(degrees),
            declared_types=tuple(type_name.name for type_name in declared),
            qualifiers=frozenset(declaration.qualifiers),
            choice_domains=tuple(map(tuple, domains)),
            size_limit=limits[name.name].rows if name.name in limits else None,
            lattice_columns=declaration.lattice_columns,
        )
        _add(loading, _as_earlier(loading, relation))
        if any(isinstance(type_, Compound) and not type_.constructors for type_ in relation.types):
            loading.broken.add(name.name)
        kinds = [kind for kind in declaration.qualifiers if kind in _IO_QUALIFIERS]
        loading.program.directives += [Directive(kind, name.name, name.place) for kind in kinds]
        if "eqrel" in relation.qualifiers:
            if len(declared) != 2 or len(set(relation.types)) > 1 or relation.graded:
                cause = "an eqrel needs two columns of one type"
                raise error(Code.BAD_DECLARATION, name.place, cause)
            loading.program.links[relation] = replace(relation, qualifiers=frozenset())


def _as_earlier(loading: Loading, relation: Relation) -> Relation:
    """An unchanged declaration gives the same object as before, which checked clauses name."""
    old = loading.earlier and loading.earlier.program.relations.get(relation.name)
    is_new = relation.name not in loading.program.relations
    is_plain = not relation.qualifiers & {"eqrel", INLINE}
    if old and is_new and is_plain and vars(old) | {"place": relation.place} == vars(relation):
        vars(old)["place"] = relation.place
        return old
    return relation


def _import(loading: Loading, path: Path, statement: tree.Import) -> None:
    program, imported = loading.program, loading.read_import(path, statement, loading.limits)
    for relation in imported.relations:
        _add(loading, relation)
    program.relations.aliases |= imported.aliases
    program.imports.append(imported)
    program.rules += imported.rules
    program.facts |= {relation: dict(rows) for relation, rows in imported.facts.items()}
    program.warnings += imported.warnings


def _add(loading: Loading, relation: Relation) -> None:
    first = loading.program.relations.setdefault(relation.name, relation)
    if first is not relation:
        cause = f"'{relation.name}' is already declared at {first.place}"
        raise error(Code.DUPLICATE_NAME, relation.place, cause)


def _declare_functor(loading: Loading, declaration: tree.FunctorDeclaration) -> None:
    name, place = declaration.name.name, declaration.name.place
    types = tuple(map(loading.types.stored, declaration.types))
    function = _never_called if loading.functions is None else loading.functions.get(name)
    if function is None:
        cause = f"the user-defined functor '{name}' has no function"
        raise error(Code.BAD_DECLARATION, place, cause, REGISTERING)
    functor, declared = user_functor(name, function, types, place), declaration.types
    loading.functors[f"@{name}"] = replace(functor, declared_types=tuple(t.name for t in declared))


def _never_called(*_: object) -> None:
    raise AssertionError("a program loaded for checking alone is not run")
