"""Files to clean columns, and results to files."""
