"""Three domains to learn in, each a theory in `rulesets/` and a seeded source of examples."""

from kosumi.learner.domains import cubes, firm
from kosumi.learner.domains.domain import Domain
from kosumi.learner.go import examples as go

DOMAINS: dict[str, Domain] = {"cubes": cubes.DOMAIN, "firm": firm.DOMAIN, "go": go.DOMAIN}

__all__ = ["DOMAINS", "Domain"]
