"""Tables, and the compiled executor that runs plans on them."""
