"""Checked rules: their normal form, types and strata, and building and printing them."""

from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.clauses import (
    counts_assignments,
    normalise,
    relation_of,
    written_atoms,
)
from kosumi.kernel.logic.check.degrees import Monotonicity, Trend, greatest_degree
from kosumi.kernel.logic.check.functors import (
    ANY,
    AS_DEGREE,
    INTEGER_RANGES,
    INTEGERS,
    NORM_FUNCTORS,
    PROMOTE,
    SYMBOL_TESTS,
    UNIFORM,
    FunctorError,
    ON_SYMBOLS,
    utf8,
)
from kosumi.kernel.logic.check.grounding import (
    assignment,
    check_grounded,
    definitions,
    is_ready,
    looked_up,
)
from kosumi.kernel.logic.check.imports import UNNAMED, Imported
from kosumi.kernel.logic.check.intervals import MIRRORED, Intervals
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.printing import is_plumbing, show, show_fact, show_float, show_value
from kosumi.kernel.logic.check.rules import (
    AS_WRITTEN,
    HOLDS,
    IN_ORDER,
    INLINE,
    SAME,
    Aggregate,
    Atom,
    Condition,
    Range,
    Relation,
    Row,
    Rule,
    Test,
    atoms,
    joined,
    mentioned,
    nested,
    type_of,
    written_name,
)
from kosumi.kernel.logic.check.strata import stratify
from kosumi.kernel.logic.check.type_inference import typed_constant, with_types
from kosumi.kernel.logic.plan.planner import is_partial, plan
from kosumi.kernel.logic.plan.statistics import uniform_fanout
from kosumi.kernel.logic.stages import load_checked

__all__ = [
    "ANY",
    "AS_DEGREE",
    "AS_WRITTEN",
    "HOLDS",
    "INLINE",
    "INTEGERS",
    "INTEGER_RANGES",
    "IN_ORDER",
    "MIRRORED",
    "NORM_FUNCTORS",
    "PROMOTE",
    "SAME",
    "SYMBOL_TESTS",
    "UNIFORM",
    "UNNAMED",
    "Aggregate",
    "Atom",
    "Checked",
    "Condition",
    "Imported",
    "Intervals",
    "Monotonicity",
    "Range",
    "Relation",
    "Row",
    "Rule",
    "Test",
    "Trend",
    "assignment",
    "atoms",
    "check_grounded",
    "counts_assignments",
    "definitions",
    "greatest_degree",
    "is_partial",
    "is_plumbing",
    "is_ready",
    "joined",
    "load_checked",
    "looked_up",
    "mentioned",
    "nested",
    "normalise",
    "plan",
    "relation_of",
    "rules",
    "show",
    "show_fact",
    "show_float",
    "show_value",
    "stratify",
    "FunctorError",
    "ON_SYMBOLS",
    "type_of",
    "typed_constant",
    "uniform_fanout",
    "utf8",
    "with_types",
    "written_atoms",
    "written_name",
]
