"""AND/OR searches for crisp goals: capture, connection, eyes and life."""
