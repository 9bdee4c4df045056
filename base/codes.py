"""Every way in which Kosumi refuses input or warns of it. `docs/errors.md` lists them for users.

A code names a kind of problem. It keeps its meaning from release to release; the wording of a
message does not.
"""

from enum import StrEnum, unique


@unique
class Code(StrEnum):
    # Files
    CANNOT_READ = "cannot-read"
    CANNOT_WRITE = "cannot-write"
    WOULD_OVERWRITE = "would-overwrite"
    OUTSIDE_FOLDER = "outside-folder"
    BAD_ENCODING = "bad-encoding"
    UNKNOWN_FORMAT = "unknown-format"
    MALFORMED_FILE = "malformed-file"
    TOO_LITTLE_DATA = "too-little-data"

    # Commands
    BAD_OPTION = "bad-option"
    BAD_SETTING = "bad-setting"
    PAST_LIMIT = "past-limit"
    NOT_INSTALLED = "not-installed"
    WORKERS_FAILED = "workers-failed"
    CANNOT_SERVE = "cannot-serve"
    CANNOT_FORMAT = "cannot-format"

    # Tables
    MISSING_COLUMN = "missing-column"
    BAD_CELL = "bad-cell"
    BAD_DIRECTIVE = "bad-directive"

    # Rules
    SYNTAX_ERROR = "syntax-error"
    UNSUPPORTED = "unsupported"
    UNKNOWN_NAME = "unknown-name"
    DUPLICATE_NAME = "duplicate-name"
    WRONG_ARITY = "wrong-arity"
    WRONG_TYPE = "wrong-type"
    BAD_DECLARATION = "bad-declaration"
    NOT_STORED = "not-stored"
    UNBOUND_VARIABLE = "unbound-variable"
    BAD_CYCLE = "bad-cycle"
    DEGREE_NOT_RISING = "degree-not-rising"
    DEGREE_OUT_OF_RANGE = "degree-out-of-range"
    BAD_PATTERN = "bad-pattern"
    LIKELY_SLIP = "likely-slip"
    CANNOT_EVALUATE = "cannot-evaluate"
    STALE_RESULT = "stale-result"
    BAD_TEST = "bad-test"
    ORACLE_DISAGREES = "oracle-disagrees"
    INCOMPLETE_RULESET = "incomplete-ruleset"
    IMPORT_FAILED = "import-failed"

    # Fuzzy systems
    BAD_FUZZY_SYSTEM = "bad-fuzzy-system"
    FUZZY_SLIP = "fuzzy-slip"
    CANNOT_CONVERT = "cannot-convert"
    OUTSIDE_DOMAIN = "outside-domain"

    # Ontologies
    INCONSISTENT = "inconsistent"
    SHAPE_VIOLATED = "shape-violated"
    EMPTY_CLASS = "empty-class"
    AXIOM_LEFT_OUT = "axiom-left-out"
    BAD_QUERY = "bad-query"

    # Learning
    CANNOT_LEARN = "cannot-learn"
    STALE_LEARNED_RULES = "stale-learned-rules"
    BAD_TRAINING_FILE = "bad-training-file"

    # Go
    BAD_RECORD = "bad-record"
    BAD_WEIGHTS = "bad-weights"
    ENGINE_FAILED = "engine-failed"
    BAD_STORE = "bad-store"
    STALE_VERDICT = "stale-verdict"
