"""Logic rules: parsing, checking, planning and the compiled executor."""
