"""Trials on a Ray cluster. Only `driver.py` imports Ray, in a process of its own."""
