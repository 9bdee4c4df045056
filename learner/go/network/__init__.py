"""Training the Go network: corpus, teacher, fitting and export."""
