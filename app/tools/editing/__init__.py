"""What editors and CI use: the formatter, the language server, SARIF and a ruleset's page."""
