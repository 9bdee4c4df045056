"""Game records: bytes to text, text to SGF trees, trees to games."""
