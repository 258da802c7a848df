"""What people look at: figures, the report page, comparisons and explanations."""
