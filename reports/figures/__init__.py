"""A report's figures. Shape and line style carry the meaning, so they read in grey."""
