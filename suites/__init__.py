"""The built-in suites and the sample data."""
