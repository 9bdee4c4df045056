"""IEEE 1855 fuzzy systems: reading FML and compiled inference."""
