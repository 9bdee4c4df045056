"""The stages that refuse what Soufflé does, where the program could run but says two things at
once or something that cannot be."""

import itertools
from collections.abc import Iterable, Iterator

from kosumi.base.codes import Code
from kosumi.base.containers import by_first, reachable
from kosumi.base.errors import Diagnostic, Place
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Relation, Rule, atoms, joined
from kosumi.kernel.logic.syntax import tree

_STORAGE = ("btree", "btree_delete", "brie", "eqrel")
_NO_NEED = "Kosumi makes its own plans, so it may be left out"


def refuse_repeats(loading: Loading) -> None:
    said: list[tuple[str, Place]] = []
    for s in loading.statements:
        if isinstance(s, tree.Clause):
            continue
        if isinstance(s, tree.Declaration):
            loading.problems += _repeats_in(s)
        elif isinstance(s, tree.FunctorDeclaration):
            said.append((f"the functor '{s.name.name}' is already declared", s.name.place))
        elif isinstance(s, tree.SizeLimit):
            said.append((f"'{s.relation.name}' already has a size limit", s.relation.place))
        elif isinstance(s, tree.Directive) and s.kind == "printsize":
            said.append((f"the size of '{s.relation}' is already printed", s.place))
        elif isinstance(s, tree.AnyTypeDeclaration) and s.name.name in loading.program.relations:
            place = loading.program.relations[s.name.name].place
            cause = f"'{s.name.name}' is also the name of the relation at {place}"
            loading.problems.append(Diagnostic(Code.DUPLICATE_NAME, s.name.place, cause))
    for cause, (first, *others) in by_first(said).items():
        loading.problems += (
            Diagnostic(Code.DUPLICATE_NAME, p, f"{cause} at {first}") for p in others
        )


def _repeats_in(declaration: tree.Declaration) -> Iterator[Diagnostic]:
    name, qualifiers = declaration.names[0], declaration.qualifiers
    for column, (_, *others) in by_first(declaration.columns).items():
        for type_ in others:
            cause = f"'{name.name}' already has a column '{column}'"
            yield Diagnostic(Code.DUPLICATE_NAME, type_.place, cause)
    for one, other in itertools.combinations(qualifiers, 2):
        if one == other or (one in _STORAGE and other in _STORAGE):
            yield Diagnostic(Code.BAD_DECLARATION, name.place, f"'{name.name}' is already {one}")
            return


def check_plans(loading: Loading) -> None:
    """A `.plan` is not followed, but must fit its rule. Soufflé looks only at rules that can reach
    an output, and only after it has rewritten those with inline atoms or aggregates."""
    if loading.problems or not loading.each(tree.QueryPlan):
        return
    live = _live_rules(loading)
    stratum_of = {r.name: i for i, s in enumerate(loading.program.strata) for r in s.relations}
    for before, plan in itertools.pairwise([None, *loading.statements]):
        if not isinstance(plan, tree.QueryPlan):
            continue
        if not (isinstance(before, tree.Clause | tree.Subsumption) and before.body):
            loading.problems.append(
                Diagnostic(Code.SYNTAX_ERROR, plan.place, "a plan follows a rule")
            )
        elif checked := loading.sound.get(id(before)):
            for rule in (rule for rule in checked.rules if rule in live and not rule.subsumes):
                own = stratum_of.get(rule.relation.name)
                recursive = [stratum_of.get(a.relation.name) == own for a in joined(rule.body)]
                if not any(recursive):  # Soufflé's earlier releases took it, and programs have it.
                    cause = "this plan is for a rule that is not recursive"
                    slip = Diagnostic(Code.LIKELY_SLIP, plan.place, cause, _NO_NEED, "warning")
                    loading.program.warnings.append(slip)
                elif cause := _misfit(plan, recursive):
                    loading.problems.append(
                        Diagnostic(Code.BAD_DIRECTIVE, plan.place, cause, _NO_NEED)
                    )


def _misfit(plan: tree.QueryPlan, is_recursive: list[bool]) -> str:
    """`is_recursive` has an item for each atom of the rule."""
    for version, order in plan.orders:
        if sorted(order) != [*range(1, len(is_recursive) + 1)]:
            return f"this plan must number the rule's atoms from 1 to {len(is_recursive)}"
        if version >= sum(is_recursive):
            return f"the rule has no version {version}: it has one for each recursive atom, from 0"
    return ""


def _live_rules(loading: Loading) -> set[Rule]:
    """The plain rules that can fire, and that an output rests on."""
    program = loading.program
    rules = [rule for checked in loading.sound.values() for rule in checked.rules]
    filled = {d.relation for d in program.directives if d.kind == "input"}
    filled |= {relation.name for relation in program.facts}
    while more := {r.relation.name for r in rules if _names(joined(r.body)) <= filled} - filled:
        filled |= more
    rules = [rule for rule in rules if _names(joined(rule.body)) <= filled]
    reads = by_first(
        (rule.relation.name, a.relation.name) for rule in rules for a in atoms(rule.body)
    )
    needed = reachable(program.shown, lambda name: reads.get(name, ()))

    def is_plain(rule: Rule) -> bool:
        relations: set[Relation] = {rule.relation, *(atom.relation for atom in atoms(rule.body))}
        return not (relations & program.inline or any(isinstance(c, Aggregate) for c in rule.body))

    return {rule for rule in rules if rule.relation.name in needed and is_plain(rule)}


def _names(some: Iterable[Atom]) -> set[str]:
    return {atom.relation.name for atom in some}
