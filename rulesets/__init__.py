"""Rule files that ship with Kosumi. Data only."""
