"""The packed engine: the stock computation with the waste removed."""
