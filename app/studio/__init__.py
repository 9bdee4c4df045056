"""The studio: a server for playing, reviewing and editing rules in a browser."""
