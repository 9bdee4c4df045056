"""OWL in and out, on the kernel. Knows nothing of Go."""
