"""The suite file: its schema, overrides and expansion into configs."""
