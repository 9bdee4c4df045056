"""The shipped domains to learn in: each a theory in `rulesets/` and a seeded source of examples."""

from kosumi.learner.experiments import cubes, firm
from kosumi.learner.go import examples as go

DOMAINS = {"cubes": cubes.DOMAIN, "firm": firm.DOMAIN, "go": go.DOMAIN}
