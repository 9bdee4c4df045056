"""The product: game analysis, reports and the command line."""
