"""The tools of a rule author: tests, diffs, new projects and the interactive shell."""
