"""MoGo's search: UCT with RAVE and patterned playouts. It needs no network."""
