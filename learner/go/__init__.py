"""Learning about Go: examples for rules, joseki, and training the networks."""
