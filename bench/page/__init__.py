"""The page of `bench demo`."""
