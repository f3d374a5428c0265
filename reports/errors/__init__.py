"""Which test rows the configs get wrong, and what those rows have in common."""
