"""The browser's files, served as they are."""
