"""Time series as delimited text."""
