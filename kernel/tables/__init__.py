"""Facts in and out: files, databases and Python values."""
