"""Two ways to train a transformer, and all that they share."""
