"""What a load or a run may use before it is refused."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each has a flag of the same name on the command line."""

    max_file_mb: float = 1024
    max_nesting: int = 100
    max_tuples: int = 50_000_000
    max_symbol_mb: float = 512
    max_seconds: float = 3600


DEFAULT_LIMITS = Limits()
DEFAULT_PROOF_DEPTH = 50
MAX_PROOF_DEPTH = 200  # JSON readers recurse, and many give up not far beyond.
