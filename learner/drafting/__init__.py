"""What both learners of logic rules write with: terms, names, and the source that they extend."""
