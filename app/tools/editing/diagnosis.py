"""What is wrong with a file of any kind, saved or not."""

from collections.abc import Mapping
from pathlib import Path

from kosumi.app.tools.editing.kinds import ONTOLOGY, RULES, kind_of
from kosumi.app.tools.editing.workspace import Workspace, absolute
from kosumi.base.errors import Diagnostic, KosumiError
from kosumi.base.files import unsaved
from kosumi.base.limits import DEFAULT_LIMITS, Limits


def diagnose(
    path: Path, texts: Mapping[Path, str] = {}, limits: Limits = DEFAULT_LIMITS
) -> list[Diagnostic]:
    """`texts` take the place of saved files. For rules, the whole ruleset's problems are given."""
    if kind_of(path) == RULES:
        return Workspace(texts, limits).program_of(absolute(path)).diagnostics
    with unsaved(texts):
        return diagnose_knowledge(path, limits)


def diagnose_knowledge(path: Path, limits: Limits, strict: bool = False) -> list[Diagnostic]:
    """For a fuzzy system or an ontology. This runs it, to find gaps or contradictions."""
    try:
        if kind_of(path) == ONTOLOGY:
            from kosumi.ontology.owl.checks import diagnose as diagnose_ontology

            return diagnose_ontology(path, limits)
        from kosumi.kernel.fuzzy.checks import check_file

        return check_file(path, strict, limits)
    except KosumiError as problem:
        return problem.diagnostics
