"""Stopping a run whose facts break a constraint: an imported relation that must stay empty."""

from contextlib import nullcontext
from textwrap import indent

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.rules import Relation, atoms
from kosumi.kernel.logic.vm.evaluation import Evaluation
from kosumi.kernel.logic.vm.sorted_rows import in_order


def check_constraints(evaluation: Evaluation) -> None:
    """Raises KosumiError with the proof of a row, unless the program reads the relation itself."""
    program = evaluation.plans.program
    for imported in program.imports:
        if (relation := imported.constraint) is None or _is_read(relation, program):
            continue
        if not len(words := evaluation.complete_rows(relation)):
            continue
        from kosumi.kernel.explain.why import Explainer

        values = evaluation.database.values
        [row] = values.decode(relation.types, in_order(values, relation.types, words)[:1])
        proof = Explainer(evaluation, nullcontext()).proof(relation, row)
        assert proof
        others = f", as one of {len(words):,} rows" * (len(words) > 1)
        cause = f"the facts contradict {imported.files[0]}: {proof.fact} holds{others}"
        hint = f"mend the facts, or read {relation.name} in a rule or an .output to run with them"
        place = Place(proof.file or imported.files[0], proof.line)
        raise error(Code.INCONSISTENT, place, cause, f"{hint}\n{indent(str(proof), '    ')}")


def _is_read(relation: Relation, program: Checked) -> bool:
    axiom_files = program.axiom_files
    own = (rule for rule in program.rules if rule.place.file not in axiom_files)
    is_used = any(atom.relation is relation for rule in own for atom in atoms(rule.body))
    return is_used or relation.name in program.shown
