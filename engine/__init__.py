"""Go: records, board, network and search. It gives out plain facts and judges nothing."""
