"""Tables, the code generator, and the compiled executor that runs its code on them."""
