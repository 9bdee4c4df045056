"""The MoGo engine's link to its rules, and to a cluster."""
