"""From an ontology and `rulesets/owl/` to plain rules about its own classes and properties."""
