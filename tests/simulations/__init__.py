"""For tests and benchmarks: worlds that act on what learned rules advise."""
