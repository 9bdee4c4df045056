"""What stored games teach about the opening: joseki, and a book."""
