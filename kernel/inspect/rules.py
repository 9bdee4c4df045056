"""Checked rules: their normal form, types and strata, and building and printing them."""

# ruff: noqa: F401
# mypy: implicit-reexport
from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.clauses import (
    counts_assignments,
    normalise,
    relation_of,
    written_atoms,
)
from kosumi.kernel.logic.check.column_types import (
    DURATION,
    MISSING,
    NIL,
    TIME,
    Compound,
    Nullable,
    nullable,
    present,
)
from kosumi.kernel.logic.check.degrees import Monotonicity, greatest_degree
from kosumi.kernel.logic.check.functors import (
    ANY,
    AS_DEGREE,
    INTEGERS,
    ON_SYMBOLS,
    PROMOTE,
    SYMBOL_TESTS,
    UNIFORM,
    FunctorError,
    utf8,
)
from kosumi.kernel.logic.check.grounding import check_grounded, definitions, is_ready
from kosumi.kernel.logic.check.imports import UNNAMED, Imported
from kosumi.kernel.logic.check.intervals import MIRRORED, Intervals
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.printing import is_plumbing, show, show_fact, show_value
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
    results,
    terms_in,
    terms_of,
    type_of,
    with_terms,
    written_name,
)
from kosumi.kernel.logic.check.spelling import (
    INTEGER_RANGES,
    from_python,
    read_value,
    show_float,
    to_json,
    write_value,
)
from kosumi.kernel.logic.check.strata import Stratum, stratify
from kosumi.kernel.logic.check.term_types import is_literal, typed_constant
from kosumi.kernel.logic.check.times import read_duration, read_time, write_time
from kosumi.kernel.logic.check.type_inference import with_types
from kosumi.kernel.logic.plan.planner import plan
from kosumi.kernel.logic.plan.risks import is_partial
from kosumi.kernel.logic.stages import load_checked
from kosumi.kernel.logic.vm.ordinals import uses_ord
