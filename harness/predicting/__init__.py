"""Use a run's saved models on new texts."""
