"""What is allowed but is probably a slip."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, did_you_mean
from kosumi.kernel.logic.check.clauses import written_atoms
from kosumi.kernel.logic.check.expectations import MET
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.syntax.tree import Call, Clause, Directive, Term, Variable, parts


def variables_used_once(clause: Clause) -> Iterator[Diagnostic]:
    uses = [use for term in (*clause.heads, clause.body) if term for use in _uses(term)]
    counts = Counter([*(use.name for use in uses), *re.findall(r"\{([\w?]+)", clause.sentence)])
    for use in uses:
        if counts[use.name] == 1 and use.name[0] != "_" and use.name not in ("true", "false"):
            hint = did_you_mean(use.name, counts.keys() - {use.name})
            hint = hint or f"write _ or _{use.name} if any value will do"
            yield Diagnostic(
                Code.LIKELY_SLIP,
                use.place,
                f"the variable '{use.name}' is used once",
                hint,
                "warning",
            )


def _uses(term: Term) -> Iterator[Variable]:
    if isinstance(term, Variable):
        yield term
    is_cast = isinstance(term, Call) and term.name == "as"
    for part in parts(term)[: 1 if is_cast else None]:
        yield from _uses(part)


def unused_relations(
    relations: Iterable[Relation], clauses: Sequence[Clause], directives: Sequence[Directive]
) -> Iterator[Diagnostic]:
    rules = [clause for clause in clauses if clause.body]
    shown = {directive.relation for directive in directives if directive.kind != "input"}
    # A program with no outputs is run from Python, which may read whatever a rule concludes.
    used = shown | {
        atom.name for clause in clauses for atom in written_atoms(clause)[len(clause.heads) :]
    }
    if not shown:
        used |= {head.name for rule in rules for head in rule.heads}
    for relation in relations:
        if relation.name not in used and relation.name != MET and not relation.compute:
            cause = f"the relation '{relation.name}' is never used"
            hint = f"use it in a rule, or add .output {relation.name}"
            yield Diagnostic(Code.LIKELY_SLIP, relation.place, cause, hint, "warning")
