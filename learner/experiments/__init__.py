"""Learning curves, ablations and cross-validation, from a TOML file to a CSV file and a report."""
