"""The `kosumi` command. Heavy modules are imported inside each command, to start fast."""
