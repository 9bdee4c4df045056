"""The network at run time: input planes, weights and inference."""
