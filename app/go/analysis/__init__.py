"""From a game or an engine log, through the rules, to a review."""
