"""Go: analysis, life and death, play and reports."""
