"""Learning curves and ablations, from one TOML file to a CSV file and a report."""
