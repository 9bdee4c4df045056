"""A review as terminal text, annotated SGF and an HTML page."""
