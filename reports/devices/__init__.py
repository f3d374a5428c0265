"""Runs from several machines, side by side."""
