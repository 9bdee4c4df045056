"""The rule author's tools. They know nothing of Go."""
