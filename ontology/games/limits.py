"""What a query may load before it is refused."""

MAX_STORED = 5_000_000
