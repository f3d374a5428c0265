"""The cheapest config that loses no accuracy that matters, and how sure that is."""
