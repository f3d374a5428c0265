"""Whether a new run has lost accuracy against a stored baseline."""
