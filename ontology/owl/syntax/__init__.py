"""The syntaxes that Protégé saves, to triples with their lines, and back."""
