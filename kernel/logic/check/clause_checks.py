"""The stages that check each clause alone, and make it a row or typed rules in normal form."""

from dataclasses import replace

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, error
from kosumi.base.limits import check_time
from kosumi.kernel.logic.check import lint, provenance
from kosumi.kernel.logic.check.clauses import normalise, relation_of, written_atoms
from kosumi.kernel.logic.check.column_types import MISSING, Nullable
from kosumi.kernel.logic.check.functors import TESTS
from kosumi.kernel.logic.check.grounding import check_grounded, grounded
from kosumi.kernel.logic.check.loading import CheckedClause, Loading
from kosumi.kernel.logic.check.rules import Relation, Row, Rule
from kosumi.kernel.logic.check.term_types import is_literal, typed_constant
from kosumi.kernel.logic.check.type_inference import with_types
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import Call, Clause, Constant, Subsumption, Term, Variable


def resolve_names(loading: Loading) -> None:
    """Each atom must name a relation, and have its number of columns."""
    relations, earlier = loading.program.relations, loading.earlier
    still_sound = earlier.sound if earlier and _context(earlier) == _context(loading) else {}
    unknown: dict[str, Diagnostic] = {}
    for clause in (s for s in loading.statements if isinstance(s, Clause | Subsumption)):
        known = still_sound.get(id(clause))
        if isinstance(clause, Clause) and (relation := _relation_of_row(loading, clause)):
            loading.rows.append((clause, relation))
        elif known and all(relations.get(relation.name) is relation for relation in known.named):
            loading.sound[id(clause)] = known
            loading.resolved.append((clause, known.named))
        elif not (loading.broken and _uses_what_is_broken(loading, clause)):
            check_time(clause.heads[0].place)
            atoms = [a for a in written_atoms(clause) if a.name in relations or a.name not in TESTS]
            named = [_relation(loading, atom, unknown) for atom in atoms]
            if all(named):
                loading.resolved.append((clause, [*filter(None, named)]))


def check_rows(loading: Loading) -> None:
    """The types of the facts that are all constants. There may be very many."""
    facts, links = loading.program.facts, loading.program.links
    for clause, relation in loading.rows:
        try:
            row = _row(clause.heads[0], relation)
            facts.setdefault(links.get(relation, relation), {}).setdefault(row, clause)
        except KosumiError as problem:
            loading.problems += problem.diagnostics


def check_clauses(loading: Loading) -> None:
    """Normal form, then that every variable gets a value, then types."""
    learned = {pragma.place.file for pragma in loading.pragmas(provenance.PRAGMA)}
    for clause, named in loading.resolved:
        checked = loading.sound.get(id(clause))
        if checked is None:
            checked = CheckedClause(clause, named, [], [], [])
            with loading.collecting():
                _check(loading, checked, clause.heads[0].place.file in learned)
        loading.untyped_rules += checked.untyped
        loading.program.rules += checked.rules
        loading.program.warnings += checked.warnings


def _context(loading: Loading) -> object:
    """All that a clause's meaning depends on, but for the relations that it names."""
    shared = tree.AnyTypeDeclaration | tree.FunctorDeclaration | tree.Pragma
    statements = [statement for statement in loading.statements if isinstance(statement, shared)]
    return statements, loading.program.relations.keys() & TESTS.keys()


def _uses_what_is_broken(loading: Loading, clause: Clause | Subsumption) -> bool:
    terms = [term for term in (*clause.heads, clause.body) if term]
    for term in terms:
        if isinstance(term, Call) and {term.name, term.name.partition(".")[0]} & loading.broken:
            return True
        terms += tree.parts(term)
    return False


def _relation(loading: Loading, atom: Call, unknown: dict[str, Diagnostic]) -> Relation | None:
    """Looking for a close name is slow, so what is said of an `unknown` one is kept."""
    relations = loading.program.relations
    if atom.name in unknown:
        loading.problems.append(replace(unknown[atom.name], place=atom.place))
    else:
        try:
            return relation_of(atom, relations)
        except KosumiError as problem:
            loading.problems += problem.diagnostics
            if atom.name not in relations:
                unknown[atom.name] = problem.first
    return None


def _relation_of_row(loading: Loading, clause: Clause) -> Relation | None:
    """None unless the clause is one fact of constants, as many as a stored relation has columns."""
    head = clause.heads[0]
    if clause.body or len(clause.heads) > 1:
        return None
    relation = loading.program.relations.get(head.name)
    if not relation or relation.compute or relation in loading.program.inline:
        return None
    if len(relation.types) != len(head.arguments) or head.name in loading.broken:
        return None
    is_plain = {*map(type, head.arguments)} <= {Constant}
    return relation if is_plain or all(map(_is_value, head.arguments, relation.types)) else None


def _is_value(term: Term, type_: str) -> bool:
    if isinstance(term, Variable):
        return isinstance(type_, Nullable) and term.name == MISSING.value
    return is_literal(term)


def _row(fact: Call, relation: Relation) -> Row:
    row = tuple([c.value for c in map(typed_constant, fact.arguments, relation.types)])
    if relation.graded and not 0 <= float(row[-1]) <= 1:
        cause = f"a degree is from 0 to 1, not {row[-1]}"
        raise error(Code.DEGREE_OUT_OF_RANGE, fact.arguments[-1].place, cause)
    return row


def _check(loading: Loading, checked: CheckedClause, is_learned: bool) -> None:
    clause, problems = checked.clause, len(loading.problems)
    check_time(clause.heads[0].place)
    checked.untyped.extend(normalise(clause, loading.program.relations, loading.limits))
    for rule in checked.untyped:
        check_time(rule.place)
        with loading.collecting():
            # A learned rule joins its theory's steps, so any division there may feed a degree.
            checked.rules.append(_typed(loading, rule, [] if is_learned else checked.warnings))
    if checked.named[0] not in loading.program.inline:
        checked.warnings.extend(lint.variables_used_once(clause))
    if len(loading.problems) == problems:
        loading.sound[id(clause)] = checked


def _typed(loading: Loading, rule: Rule, warnings: list[Diagnostic]) -> Rule:
    from_caller: dict[str, str] = {}
    if rule.relation in loading.program.inline:
        own, columns = grounded(rule.body), zip(rule.head, rule.relation.types, strict=True)
        from_caller = {v.name: t for v, t in columns if type(v) is Variable and v.name not in own}
    check_grounded(rule, from_caller)
    typed = with_types(replace(rule, types=from_caller), loading.functors, warnings, loading.types)
    check_grounded(typed, from_caller)  # A promotion can take away an equality's power to bind.
    if not rule.subsumes and loading.types.are_strict:
        loading.problems += loading.types.check(typed, rule)
    return typed
