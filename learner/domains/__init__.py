"""Three domains to learn in, each a theory in `rulesets/` and a seeded source of examples."""

from kosumi.learner.domains import cubes, firm, go
from kosumi.learner.domains.domain import Domain

DOMAINS: dict[str, Domain] = {"cubes": cubes.DOMAIN, "firm": firm.DOMAIN, "go": go.DOMAIN}

__all__ = ["DOMAINS", "Domain"]
