"""What the worker processes do. The server names these functions, and never imports them."""
