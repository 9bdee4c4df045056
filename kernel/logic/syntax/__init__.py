"""Rule text to statements, and back."""
