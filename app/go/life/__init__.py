"""Life and death in one position: its groups, its score, and a player that needs only rules."""
